"""Training agents into the store, resuming them, and the loops that make that fast."""
