"""Checking a config's studies as a whole. Like the settings, this needs only what Snakemake itself installs."""
