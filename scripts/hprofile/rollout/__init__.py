"""An agent in an environment: its games, its scores, and the datasets that its play gives."""
