"""What a share would be without any learning."""

import pandas as pd

from hprofile.stats.background import with_baselines
from hprofile.stats.results import Results, tidy


def table(results: Results) -> pd.DataFrame:
    """Return each final share beside the untrained network's, if there is one, and beside a uniform map's.

    Where h is a sum, a uniform map gives each object its share of the objects' area.
    """
    return tidy(with_baselines(results, results.trajectories), "share", "untrained_share", "area_share")
