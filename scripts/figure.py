from hprofile.jobs import job
from hprofile.plots import make_figure
from hprofile.stats.results import Results

with job(snakemake.log[0], snakemake.threads):
    params, output = snakemake.params, snakemake.output
    make_figure(
        params.kind, Results(params.config, params.files, params.environments), output.png, output.pdf, output.csv
    )
