# Megabytes and minutes for a scheduler. The library's config/resources.py works them out from a job's size.


def job_of(rule, wildcards):
    named = dict(wildcards.items())
    what = [named.get(key) for key in ("method", "check", "experiment", "dataset", "table", "figure")]
    agent = agent_of(wildcards) if "seed" in named else None
    return Job(rule, named.get("study", ""), agent, next(filter(None, what), ""), named.get("part", ""))


def memory(rule):
    """Like the time, it grows with each attempt."""
    return lambda wildcards, attempt: int(attempt * request(CONFIG, job_of(rule, wildcards)).mem_mb)


def minutes(rule):
    return lambda wildcards, attempt: int(attempt * request(CONFIG, job_of(rule, wildcards)).runtime)
