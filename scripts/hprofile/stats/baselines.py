"""What a share would be without any learning, and how much saliency the shares leave out."""

import pandas as pd
import xarray as xr

from hprofile.stats.results import Results, tidy
from hprofile.stats.trajectories import final, untrained


def summed(results: Results) -> xr.DataArray:
    """Along `method`, whether h is a sum."""
    pooled = [method.pooling == "sum" for method in results.methods.values()]
    return xr.DataArray(pooled, {"method": list(results.methods)})


def table(results: Results) -> pd.DataFrame:
    """Each final share beside the untrained network's, if there is one, and a uniform map's.

    That is the area share, if h is a sum.
    """
    data = final(results.trajectories)
    uniform = data["area"].where(summed(results), data["area"] * 0 + 1)
    data["area_share"] = uniform / uniform.sum("object")
    data["untrained_share"] = untrained(results.trajectories)["share"].drop_vars("step")
    return tidy(data, "share", "untrained_share", "area_share")


def object_part(data: xr.Dataset) -> xr.DataArray:
    on_objects = abs(data["h"]).sum("object", min_count=1)
    return on_objects / (on_objects + abs(data["background"]))


def background_table(results: Results) -> pd.DataFrame:
    """Fig. 18: the part of all saliency, and of all features, that the objects have at the last checkpoint."""
    data = final(results.trajectories).isel(method=summed(results))
    area = data["area"].sum("object")
    data = data.assign(on_objects=object_part(data), object_area=area / (area + data["background_area"]))
    return tidy(data.assign(on_background=1 - data["on_objects"]), "on_objects", "on_background", "object_area")
