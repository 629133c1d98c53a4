from hprofile.papers.replication import ledger
from hprofile.stats.results import write_table
from hprofile.workflow.running import job

with job(snakemake):
    write_table(ledger.table(snakemake.params.evidence), snakemake.output[0])
