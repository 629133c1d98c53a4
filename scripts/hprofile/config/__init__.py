"""Validated settings. They need only what Snakemake itself installs."""
