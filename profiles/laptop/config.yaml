# snakemake --profile profiles/laptop
cores: all
resources:
  mem_mb: 6000 # for all jobs together, on a machine with 8 GB. For more: --resources mem_mb=14000
keep-going: true
max-jobs-per-timespan: 500/5s # Snakemake's own rate. It polls once in that span for each job that has ended
