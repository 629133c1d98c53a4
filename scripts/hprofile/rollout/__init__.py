"""The one engine that plays every episode, and the returns and datasets that it gives."""
