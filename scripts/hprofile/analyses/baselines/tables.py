"""What a share would be without any learning."""

import pandas as pd

from hprofile.stats.background import summed
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final, untrained


def table(results: Results) -> pd.DataFrame:
    """Give each final share beside the untrained network's, if there is one, and beside a uniform map's.

    Where h is a sum, a uniform map gives each object its share of the objects' area.
    """
    data = final(results.trajectories)
    uniform = data["area"].where(summed(results), data["area"] * 0 + 1)
    data["area_share"] = uniform / uniform.sum("object")
    data["untrained_share"] = untrained(results.trajectories)["share"].drop_vars("step")
    return tidy(data, "share", "untrained_share", "area_share")
