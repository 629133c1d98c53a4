# Megabytes and minutes for a scheduler. The library's workflow/resources.py works them out from a job's size.


def memory(rule, **fields):
    """Like the time, it grows with each attempt."""
    return lambda wildcards, attempt: int(attempt * request(CONFIG, job_of(rule, wildcards, **fields)).mem_mb)


def minutes(rule, **fields):
    return lambda wildcards, attempt: int(attempt * request(CONFIG, job_of(rule, wildcards, **fields)).runtime)
