"""Finding the checkpoints of agents that were trained elsewhere. It needs nothing that Snakemake lacks."""
