from hprofile.config.environments import parse_environment
from hprofile.config.study import Dataset
from hprofile.experiments.runs import constant_dataset
from hprofile.jobs import job
from hprofile.storage.store import Run

with job(snakemake.log[0], snakemake.threads):
    params = snakemake.params
    runs = dict(zip(params.names, map(Run.from_manifest, snakemake.input.manifests), strict=True))
    constant_dataset(runs, Dataset(**params.dataset), parse_environment(params.environment)).save(snakemake.output[0])
