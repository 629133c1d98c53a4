"""Whatever makes an agent play."""
