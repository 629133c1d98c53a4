from hprofile.config.environments import parse_environment
from hprofile.config.sampling import DatasetSettings
from hprofile.rollout.collection import constant_dataset
from hprofile.storage.store import Run
from hprofile.workflow.playing import playing_job

with playing_job(snakemake):
    params = snakemake.params
    runs = dict(zip(params.names, map(Run.from_manifest, snakemake.input.manifests), strict=True))
    constant_dataset(runs, DatasetSettings(**params.dataset), parse_environment(params.environment)).save(
        snakemake.output[0]
    )
