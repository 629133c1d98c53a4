"""Removing a shortcut: training without it, and repairing an agent that has learned it."""
