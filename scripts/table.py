from hprofile.analyses.outputs import make_table
from hprofile.stats.results import Results
from hprofile.workflow.running import job, warnings_beside

with job(snakemake):
    params = snakemake.params
    for name, path in zip(params.names, snakemake.output, strict=True):
        with warnings_beside(path):
            make_table(name, Results(params.config, params.files), path)
