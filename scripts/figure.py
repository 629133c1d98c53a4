from hprofile.analyses.outputs import make_figure
from hprofile.stats.results import Results
from hprofile.workflow.running import job

with job(snakemake):
    params, output = snakemake.params, snakemake.output
    make_figure(
        params.kind, Results(params.config, params.files, params.environments), output.png, output.pdf, output.csv
    )
