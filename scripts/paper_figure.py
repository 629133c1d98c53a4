from hprofile.papers.replication.figures import make_target
from hprofile.workflow.running import job

with job(snakemake):
    params = snakemake.params
    output = snakemake.output
    make_target(params.title, [params.config], params.panels, output.png, output.pdf, output.csv)
