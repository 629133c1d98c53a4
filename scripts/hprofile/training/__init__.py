"""Training agents into the store, resuming them, and faster versions of SB3's algorithms."""
