"""The workflow's stages in one process: `score`, `reliance` and `diagnose`, and the commands that are built on them."""
