"""A muscle-driven arm with vision and proprioception, and its two tasks (Section 3.2.3)."""
