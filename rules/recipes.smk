# Rerunning by recipe. Each job has `trigger` among its inputs, and `records` among its params.

TRIGGER = Trigger(Path(f".snakemake/hprofile/{CONFIG.name}.recipe_changed"))


def environment_changed(agent):
    """Unless the config says what to do about it, a change stops the run here, while it is only planned."""
    training = CONFIG.training(agent)
    ENVIRONMENT_RECORDS.add_missing(training.environment)
    return ENVIRONMENT_RECORDS.has_changed(training, str(agent))


def trigger(rule, **fields):
    """An input that is newer than the job's outputs if their recipe has changed. Otherwise its time does not count."""

    def trigger_of(wildcards):
        job = job_of(rule, wildcards, **fields)
        path = local(str(TRIGGER.path))
        with plain_errors():
            TRIGGER.create()
            existing = [output for output in recorded_outputs(DISK, job) if Path(output).is_file()]
            recipe = recipe_of(CONFIG, job) if existing else None
            changed = rule == "train" and environment_changed(job.agent)
            if not any(changed or is_stale(recipe, output) for output in existing):
                return ancient(path)
            TRIGGER.make_newer_than(existing)
        return path

    return trigger_of


def records(rule, **fields):
    """The digest of the job's recipe, for each output beside which its script records it."""

    def records_of(wildcards):
        job = job_of(rule, wildcards, **fields)
        with plain_errors():
            return dict.fromkeys(recorded_outputs(DISK, job), recipe_of(CONFIG, job).digest())

    return records_of
