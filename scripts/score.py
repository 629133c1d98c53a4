from hprofile.config.sampling import Evaluation
from hprofile.rollout.scores import score_run
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run
from hprofile.workflow.playing import playing_job

with playing_job(snakemake):
    params = snakemake.params
    run = Run.from_manifest(snakemake.input.manifest)
    write_netcdf(score_run(run, Evaluation(**params.evaluation), params.name), snakemake.output[0])
