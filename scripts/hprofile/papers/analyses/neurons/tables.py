"""The most relevant neurons of F_c, with their scores for each object."""

import pandas as pd

from hprofile.stats.results import Results, with_agent_columns


def table(results: Results) -> pd.DataFrame:
    """Return the most relevant neurons on one sample, with Eq. 2's score for each object."""
    tables = []
    for agent, found in results.per_agent("neurons"):
        top = found[["relevance", "weight", "background", "scores"]].isel(neuron=found["top"].values)
        rows = top.assign_coords(neuron=found["top"].values).to_dataframe(["neuron", "object"]).reset_index()
        tables.append((agent, rows.rename(columns={"scores": "score"})))
    return with_agent_columns(tables)
