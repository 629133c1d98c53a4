# snakemake --profile profiles/slurm, from a login node. docs/how-to/cluster.md explains it.
executor: slurm
jobs: 200 # in the queue at once
local-cores: 1
retries: 2 # each with more memory and time. Training goes on from its last checkpoint
keep-going: true
latency-wait: 60
max-jobs-per-timespan: 500/5s # Snakemake's own rate. It polls once in that span for each job that has ended

# Jobs of a few seconds share an allocation.
groups:
  screenshot: screenshots
group-components:
  screenshots: 4

# Yours to fill in, where the cluster has no defaults. With `device: cuda` in the config, training asks for one GPU.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: cpu
# set-resources:
#   train:
#     slurm_partition: gpu
