from hprofile.storage.thinning import thin
from hprofile.workflow.running import job

with job(snakemake):
    thin(snakemake.input.manifest, snakemake.params.keep, snakemake.output[0])
