"""How much saliency the shares leave out (Fig. 18)."""

import pandas as pd

from hprofile.stats.background import is_sum_pooled, object_part
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final


def table(results: Results) -> pd.DataFrame:
    """Return the fraction of all saliency, and of all features, that the objects have at the last checkpoint."""
    data = final(results.trajectories).isel(method=is_sum_pooled(results))
    area = data["area"].sum("object")
    data = data.assign(on_objects=object_part(data), object_area=area / (area + data["background_area"]))
    return tidy(data.assign(on_background=1 - data["on_objects"]), "on_objects", "on_background", "object_area")
