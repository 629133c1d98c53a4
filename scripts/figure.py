from hprofile.analyses.outputs import make_figure
from hprofile.stats.results import Results
from hprofile.workflow.running import job, warnings_beside

with job(snakemake):
    params = snakemake.params
    output = snakemake.output
    for figure, png, pdf, csv in zip(params.figures, output.png, output.pdf, output.csv, strict=True):
        kind, files, environments = figure
        with warnings_beside(png):
            make_figure(kind, Results(params.config, files, environments), png, pdf, csv)
