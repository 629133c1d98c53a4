from hprofile.config.checks import Condition
from hprofile.config.workflow import Evaluation
from hprofile.experiments.scores import perturb_run
from hprofile.jobs import job
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run

with job(snakemake.log[0], snakemake.threads):
    run, params = Run.from_manifest(snakemake.input[0]), snakemake.params
    conditions = {name: Condition(**condition) for name, condition in params.conditions.items()}
    write_netcdf(perturb_run(run, Evaluation(**params.evaluation), conditions, params.name), snakemake.output[0])
