from hprofile.analyses.outputs import make_table
from hprofile.stats.results import Results
from hprofile.workflow.running import job

with job(snakemake):
    results = Results(snakemake.params.config, snakemake.params.files)
    make_table(snakemake.wildcards.table, results, snakemake.output[0])
