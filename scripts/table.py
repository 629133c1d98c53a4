from hprofile.jobs import job
from hprofile.stats.results import Results, make_table

with job(snakemake.log[0], snakemake.threads):
    results = Results(snakemake.params.config, snakemake.params.files)
    make_table(snakemake.wildcards.table, results, snakemake.output[0])
