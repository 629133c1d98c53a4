"""What the rules need: a checked config, its jobs, their resources, and whether their outputs are up to date."""
