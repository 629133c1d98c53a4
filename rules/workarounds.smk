# Every change that this workflow makes to Snakemake's own behaviour. None has a public way in Snakemake 9.27.
# docs/reference/architecture.md gives the reason for each. tests/test_upstream.py fails when what they lean on changes.
import sys
import time

from snakemake.dag import DAG
from snakemake.exceptions import WorkflowError
from snakemake.jobs import Job as SnakemakeJob
from snakemake.persistence import NO_PARAMS_CHANGE, ParamsChange, PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript, ScriptBase


def look_again_once(scheduler, delay, theirs=JobScheduler._schedule_reevalutation):
    if time.monotonic() >= getattr(scheduler, "next_look", 0):
        scheduler.next_look = time.monotonic() + delay
        theirs(scheduler, delay)


# Each job that ends starts a chain of timers, one a second, for the limit on jobs a second. After some hundred jobs
# they keep a core busy, and one chain does as well.
JobScheduler._schedule_reevalutation = look_again_once


async def rerun_incomplete(dag, check=DAG.check_incomplete):
    dag.workflow.dag_settings.force_incomplete = True
    await check(dag)


# After a kill, the same command goes on. A workflow that uses this one as a module keeps its own ways.
if workflow.modifier.is_main_snakefile() and workflow.is_main_process:
    DAG.check_incomplete = rerun_incomplete
    clear_after_a_kill(Path("results"))


def recipe_in(job):
    recipe = job.params.get("recipe")
    return recipe if isinstance(recipe, Recipe) else None


def for_our_jobs(owner, name, ours):
    """Replace a method of Snakemake's for the jobs that have a recipe. It takes the job as its last argument."""
    theirs = getattr(owner, name)

    def either(*arguments, **keywords):
        return ours(arguments[-1]) if recipe_in(arguments[-1]) else theirs(*arguments, **keywords)

    setattr(owner, name, either)


def changed_recipe(job):
    if not is_stale(recipe_in(job), str(job.output[0])):
        return NO_PARAMS_CHANGE
    return ParamsChange(only_new={"other settings, files or version"}, files=set(job.output))


async def no_outputs(job):
    for output in ():
        yield output


async def finish_and_record(persistence, job, finish=PersistenceBase.finished):
    if recipe_in(job) and workflow.is_main_process:
        record(recipe_in(job), str(job.output[0]))
    await finish(persistence, job)


# Snakemake would rerun a job for any edit of its script or its conda env, and for no edit of the library. It also
# keeps its records outside the results, so a moved folder would never be found stale. Here the recipe alone decides.
for_our_jobs(PersistenceBase, "params_changed", changed_recipe)
for_our_jobs(PersistenceBase, "has_metadata", lambda job: True)
for_our_jobs(PersistenceBase, "has_outdated_metadata", lambda job: False)
for trigger in ("input_changed", "code_changed", "software_stack_changed"):
    for_our_jobs(PersistenceBase, trigger, lambda job: ())
for_our_jobs(SnakemakeJob, "outputs_older_than_script_or_notebook", no_outputs)
PersistenceBase.finished = finish_and_record


def can_fork(script):
    """A fork imports the main program again, which is safe for Snakemake's own command but not for any script."""
    is_command = "snakemake" in Path(sys.argv[0]).parts[-2:] and workflow.is_main_process and sys.platform == "linux"
    apart = script.conda_env or script.container_img or script.env_modules or script.shadow_dir or script.bench_record
    return is_command and not apart and script.threads == 1 and recipe_in(script)


def execute(script, command, **values):
    """Fork where that is possible. Otherwise quote Python's path, which Snakemake does not, as it may have a space."""
    if not can_fork(script):
        return ScriptBase._execute_cmd(script, command.replace("{py_exec} ", "{py_exec:q} "), **values)
    if code := run_forked(values["fname"], ["snakemake.cli", "snakemake.script"]):
        raise WorkflowError(f"the job's script ended with exit code {code}.")


PythonScript._execute_cmd = execute
