from hprofile.jobs import job
from hprofile.stats import ledger
from hprofile.stats.results import write_table

with job(snakemake.log[0], snakemake.threads):
    write_table(ledger.table(snakemake.params.evidence), snakemake.output[0])
