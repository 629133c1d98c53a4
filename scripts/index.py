from hprofile.report import write_report
from hprofile.workflow.running import job

with job(snakemake.log[0], snakemake.threads):
    params = snakemake.params
    write_report(params.name, params.description, params.studies, snakemake.output[0], *snakemake.input.ledger)
