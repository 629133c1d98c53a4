"""How much saliency the shares leave out (Fig. 18)."""

import pandas as pd

from hprofile.stats.background import object_part, summed
from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final


def table(results: Results) -> pd.DataFrame:
    """Give the part of all saliency, and of all features, that the objects have at the last checkpoint."""
    data = final(results.trajectories).isel(method=summed(results))
    area = data["area"].sum("object")
    data = data.assign(on_objects=object_part(data), object_area=area / (area + data["background_area"]))
    return tidy(data.assign(on_background=1 - data["on_objects"]), "on_objects", "on_background", "object_area")
