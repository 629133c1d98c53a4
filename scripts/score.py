from hprofile.config.sampling import Evaluation
from hprofile.rollout.scores import score_run
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run
from hprofile.workflow.running import job

with job(snakemake):
    run, params = Run.from_manifest(snakemake.input[0]), snakemake.params
    write_netcdf(score_run(run, Evaluation(**params.evaluation), params.name), snakemake.output[0])
