"""The analyses of a study, each whole in one folder. docs/how-to/extend.md shows how to add one.

__init__.py   the descriptor, `ANALYSIS`, which the workflow reads. It needs nothing that Snakemake lacks.
settings.py   what a user can set
measure.py    what needs the agent; only this side may import torch
tables.py     from result files to tidy tables
figures.py    from tables to figures, and to the report's sentences
"""
