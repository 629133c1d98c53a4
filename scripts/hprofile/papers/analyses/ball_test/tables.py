"""The dual-ball discrimination test's choices (section 3.2.2)."""

import numpy as np
import pandas as pd

from hprofile.stats.contrasts import ALPHA
from hprofile.stats.results import Results
from hprofile.stats.sign_test import sign_test
from hprofile.stats.trajectories import final


def choices(returned: np.ndarray) -> dict[str, object]:
    """Count one agent's returns, where 0 is neither ball, 1 is B1 and 2 is B2, and test for a preference.

    Trials come in pairs that share their random draws and differ only in which ball is B1, so the pair is the unit.
    """
    neither, b1, b2 = np.bincount(returned, minlength=3)
    lean = np.array([0, 1, -1])[returned].reshape(-1, 2).sum(axis=1)
    pairs = {"B1": int((lean > 0).sum()), "B2": int((lean < 0).sum())}
    p, count = sign_test(*pairs.values()), len(returned)
    row = {"trials": count, "b1": b1 / count, "b2": b2 / count, "neither": neither / count, "hits": b1 + b2}
    row |= {"b1_of_hits": b1 / (b1 + b2) if b1 + b2 else np.nan, "pairs_b1": pairs["B1"], "pairs_b2": pairs["B2"]}
    return row | {"p": p, "prefers": max(pairs, key=pairs.__getitem__) if p <= ALPHA else "none"}


def table(results: Results) -> pd.DataFrame:
    """Return one row for each agent, step and colouring."""
    rows = []
    for agent, found in results.per_agent("ball_test"):
        for step, colours in pd.MultiIndex.from_product([found["step"].values, found["colours"].values]):
            returned = found["returned"].sel(step=step, colours=colours).values
            rows.append(agent | {"step": step, "colours": colours} | choices(returned))
    return pd.DataFrame(rows)


def b1_attention(results: Results, method: str) -> pd.Series:
    """Return B1's part of each agent's final attention to the two balls. It is NaN for a game without B2."""
    shares = final(results.trajectories)["share"].sel({"method": method}).to_pandas().reindex(columns=["B1", "B2"])
    return shares["B1"] / (shares["B1"] + shares["B2"])
