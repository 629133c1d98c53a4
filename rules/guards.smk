# What happens once Snakemake has planned a run, and before its first job. Nothing here changes the plan.


def planned_jobs():
    """Snakemake has no documented way to list these. A workflow that has this one as a module has others too."""
    return [job for job in workflow.dag.needrun_jobs() if str(TRIGGER.path) in job.input]


def retrains(agent):
    return CONFIG.on_environment_change == "retrain" and environment_changed(agent)


def irreplaceable_outputs(planned):
    """The outputs that this run would delete, and could not make again without training a finished agent anew."""
    lost = {}
    for agent in (agent for agent in readers() if agent.algorithm in CONFIG.algorithms):
        manifest = DISK.path("manifest", agent)
        run = RunFolder(folder_of(CONFIG.training(agent), store_of(manifest)))
        if is_lost(manifest, run.folder) and not retrains(agent):
            lost[manifest] = run
    for job in planned:
        reads = lost.keys() & set(job.input) and "keep" not in job.params.keys()
        trains = any(not lost[manifest].summary.exists() for manifest in lost.keys() & set(job.output))
        if reads or trains:
            yield from job.output


def unchanged_outputs(planned):
    """The outputs that this run would make again, from the same recipe and the same inputs."""
    remade = {path for job in planned for path in job.output}
    for job in planned:
        if remade.isdisjoint(job.input) and all(Path(path).exists() for path in job.output):
            if all(has_record(output, digest) for output, digest in job.params.records.items()):
                yield job.output[0]


def refuse_other_triggers(planned):
    """profiles/default turns Snakemake's other triggers off, but it is not read for a module."""
    if {str(trigger) for trigger in workflow.rerun_triggers} == {"mtime"}:
        return
    if output := next(unchanged_outputs(planned), None):
        raise HProfileError(
            f"Snakemake would make {output} again, though its recipe is the same. Nothing was changed. Add"
            " `--rerun-triggers mtime` to the command, or `rerun-triggers: [mtime]` to your profile."
        )


def before_the_first_job():
    take_over(Path(DISK.folder))
    planned = planned_jobs()
    if workflow.touch:  # no script runs, so none records its recipe
        for job in planned:
            write_records(job.params.records)
            if "training" in job.params.keys():
                ENVIRONMENT_RECORDS.keep(training_of(job.wildcards), job.params.name)
    else:
        check_replaceable((Path(path) for job in planned for path in job.output), "give the config another `name`")
        refuse_to_redo(irreplaceable_outputs(planned))
        refuse_other_triggers(planned)


onstart:
    with plain_errors():
        before_the_first_job()
