"""Tables of values with 95% intervals: a `value`, its `low` and `high`, and how many independent `units` gave it."""

import numpy as np
import pandas as pd
from scipy import stats

from hprofile.stats.effects import FEWEST

COLUMNS = ["value", "low", "high", "units"]
CONFIDENCE = 0.95


def _at_level(rows: pd.DataFrame, now: float | pd.Series, wanted: float) -> pd.DataFrame:
    """Change the intervals' confidence. Each arm grows as Student's t does, which is exact for a t interval."""
    degrees = rows["units"] - 1
    factor = stats.t.ppf((1 + wanted) / 2, degrees) / stats.t.ppf((1 + now) / 2, degrees)
    value = rows["value"]
    return rows.assign(low=value + factor * (rows["low"] - value), high=value + factor * (rows["high"] - value))


def over_episodes(rows: pd.DataFrame, value: str, low: str, high: str) -> pd.DataFrame:
    """Read the intervals of a hypothesis's table, which has a confidence of its own. Too few episodes give none."""
    rows = rows.assign(value=rows[value], low=rows[low], high=rows[high], units=rows["episodes"])
    rows = rows.astype(dict.fromkeys(COLUMNS, float))
    rows.loc[rows["units"] < FEWEST, ["low", "high"]] = np.nan
    return _at_level(rows, rows["confidence"], CONFIDENCE)


def simultaneous(rows: pd.DataFrame) -> pd.DataFrame:
    """Widen the intervals by Bonferroni's correction, so that the most extreme of them can be picked out."""
    return _at_level(rows, CONFIDENCE, 1 - (1 - CONFIDENCE) / len(rows))


def least_size(rows: pd.DataFrame) -> pd.Series:
    """Return the smallest absolute value in each interval."""
    return pd.Series(abs(np.clip(0, rows["low"].to_numpy(), rows["high"].to_numpy())), rows.index)


def of_largest_size(rows: pd.DataFrame) -> dict[str, float]:
    """Return the interval of the largest of the absolute values.

    The largest of many estimates is too high, so the lower end is corrected for their number. Any of them may be the
    largest in truth, so the upper end is the farthest of all, and is unknown if any is.
    """
    return {
        "low": least_size(simultaneous(rows)).max(),
        "high": rows[["low", "high"]].abs().to_numpy().max(),
        "units": rows["units"].loc[rows["value"].abs().idxmax()],
    }
