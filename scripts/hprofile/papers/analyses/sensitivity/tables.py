"""The Sobol indices of h and of its cost."""

import numpy as np
import pandas as pd

from hprofile.stats.results import Results, with_agent_columns


def table(results: Results) -> pd.DataFrame:
    """Return first-order and total Sobol indices. They divide the variance, so `variation` says how much there is."""
    tables = []
    for agent, found in results.per_agent("sensitivity"):
        outputs = np.column_stack([found["h"], found["cost"]])
        with np.errstate(invalid="ignore"):
            found["variation"] = "output", outputs.std(axis=0) / abs(outputs.mean(axis=0))
        tables.append((agent, found[["S1", "S1_conf", "ST", "ST_conf", "variation"]].to_dataframe().reset_index()))
    return with_agent_columns(tables)
