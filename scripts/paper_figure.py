from hprofile.jobs import job
from hprofile.plots.replication import make_target

with job(snakemake.log[0], snakemake.threads):
    params, output = snakemake.params, snakemake.output
    make_target(params.title, params.config, params.panels, output.png, output.pdf, output.csv)
