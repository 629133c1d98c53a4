# Snakemake reads this profile unasked, beside any other.
rerun-triggers: [mtime] # a changed recipe counts as a newer input. An edited script or conda env redoes nothing
rerun-incomplete: true # after a kill, the same command goes on
nolock: true # Snakemake's locks outlive a killed run. rules/guards.smk takes one that ends with the process
