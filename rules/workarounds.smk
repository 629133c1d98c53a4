# For two faults of Snakemake 9.27.

from snakemake.script import PythonScript, ScriptBase

# Under its default limit of 100 jobs a second, it polls once more each second for every job that has
# ended, and soon keeps a core busy. The cores, or `--jobs`, hold these jobs far below that limit anyway.
limit = getattr(workflow.scheduling_settings, "max_jobs_per_timespan", None)
if limit and (limit.max_jobs, limit.timespan) == (100, 1):
    workflow.scheduling_settings.max_jobs_per_timespan = None


def quoting_python(script, command, **values):
    """It gives the shell its Python unquoted, which fails in a venv whose path has a space."""
    return ScriptBase._execute_cmd(script, command.replace("{py_exec} ", "{py_exec:q} "), **values)


PythonScript._execute_cmd = quoting_python
