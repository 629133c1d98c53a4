"""Everything that knows the files and classes of Stable-Baselines3's agents."""
