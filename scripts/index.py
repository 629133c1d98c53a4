from hprofile.jobs import job
from hprofile.plots.report import write_report

with job(snakemake.log[0], snakemake.threads):
    params = snakemake.params
    write_report(params.name, params.description, params.studies, snakemake.output[0], *snakemake.input.ledger)
