"""Tables from result files. In a test between groups the agent is the unit, never the sample or the checkpoint."""
