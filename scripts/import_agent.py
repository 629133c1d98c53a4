from hprofile.config.imported import Imported
from hprofile.jobs import job
from hprofile.storage.store import record_import

with job(snakemake.log[0], snakemake.threads):
    record_import(Imported(**snakemake.params.imported), snakemake.output[0])
