"""Tests on profiles and trajectories. The agent is the unit of each, never the sample or the checkpoint."""
