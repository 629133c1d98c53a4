"""What the losses of an object say about it, and the tables in which a measurement holds them."""

import pandas as pd
import xarray as xr

from hprofile.analyses.reliance.intervals import Interval

UNTESTED = "untested"  # resampling changes nothing that the agent sees
HARMFUL = "harmful"  # it does better without it
FOLLOWED = "followed"  # a false value misleads it, but it has a fallback
NEEDED = "needed"  # it runs on this information
EXPECTED = "expected"  # it reads nothing from it, but breaks if it is missing
NEEDED_JOINTLY = "needed jointly"  # one of several that back each other up
NOT_NEEDED = "not needed"  # all of these can go at once
INCONCLUSIVE = "inconclusive"
NOT_LEARNED = "not learned"

CONDITION = "condition_"  # starts the names of a measurement's variables along `condition`


def verdict_of(resampled: Interval, blank: Interval, smallest_loss: float) -> str:
    """Judge an object that varies by its own two losses. `NOT_NEEDED` still has to be confirmed with all the others."""
    if min(resampled.high, blank.high) < -smallest_loss:
        return HARMFUL
    if resampled.low > smallest_loss:
        return FOLLOWED if blank.high < smallest_loss else NEEDED
    if resampled.high < smallest_loss and blank.low > smallest_loss:
        return EXPECTED
    return NOT_NEEDED if resampled.high < smallest_loss and blank.high < smallest_loss else INCONCLUSIVE


def is_open(loss: Interval, smallest_loss: float) -> bool:
    """Return whether a loss may lie on either side of the threshold, or seems to be a gain that is not yet clear."""
    return loss.low <= smallest_loss <= loss.high or loss.value < -smallest_loss <= loss.high


def rows_of(measured: xr.Dataset) -> pd.DataFrame:
    """Return one agent's verdicts, with a row for each tested step and object."""
    return pd.DataFrame({name: values.values for name, values in measured.data_vars.items() if values.dims == ("row",)})


def conditions_of(measured: xr.Dataset) -> pd.DataFrame:
    """Return a row for each step, set of objects and intervention that one agent has played."""
    columns = (item for item in measured.data_vars.items() if item[1].dims == ("condition",))
    return pd.DataFrame({str(name).removeprefix(CONDITION): values.values for name, values in columns})
