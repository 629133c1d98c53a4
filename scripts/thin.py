from hprofile.jobs import job
from hprofile.storage.thinning import thin

with job(snakemake.log[0], snakemake.threads):
    thin(snakemake.input.manifest, snakemake.params.keep, snakemake.output[0])
