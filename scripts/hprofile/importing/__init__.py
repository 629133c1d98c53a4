"""Finding the checkpoints of agents that were trained elsewhere. It needs only the standard library."""
