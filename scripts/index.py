from hprofile.plots.report import write_report

from hprofile.jobs import job

with job(snakemake.log[0], snakemake.threads):
    params = snakemake.params
    write_report(params.name, params.description, params.studies, snakemake.output[0])
