from hprofile.config.study import Dataset
from hprofile.experiments.runs import constant_dataset
from hprofile.jobs import job
from hprofile.storage.store import Run

with job(snakemake.log[0], snakemake.threads):
    runs = dict(zip(snakemake.params.names, map(Run.from_manifest, snakemake.input), strict=True))
    constant_dataset(runs, Dataset(**snakemake.params.dataset)).save(snakemake.output[0])
