from hprofile.config.imported import Imported
from hprofile.storage.store import record_import
from hprofile.workflow.running import job

with job(snakemake):
    record_import(Imported(**snakemake.params.imported), snakemake.output[0])
