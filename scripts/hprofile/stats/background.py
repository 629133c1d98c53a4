"""What a share would be without any learning, and how much saliency the shares leave out."""

import numpy as np
import xarray as xr

from hprofile.stats.results import Results
from hprofile.stats.trajectories import final, untrained


def is_sum_pooled(results: Results) -> xr.DataArray:
    """Return, along `method`, whether h is a sum over the object's features and not a mean."""
    pooled = [method.pooling == "sum" for method in results.methods.values()]
    return xr.DataArray(pooled, {"method": list(results.methods)})


def object_part(data: xr.Dataset) -> xr.DataArray:
    """Return the fraction of all saliency that falls on objects, and not on the background."""
    on_objects = abs(data["h"]).sum("object", min_count=1)
    return on_objects / (on_objects + abs(data["background"]))


def with_baselines(results: Results, trajectories: xr.Dataset) -> xr.Dataset:
    """Select each agent's last checkpoint, and add what its shares would be without any learning.

    `area_share` is a uniform map's. `untrained_share` is that at step 0, or else that of new random weights.
    """
    data = final(trajectories)
    uniform = data["area"].where(is_sum_pooled(results), data["area"] * 0 + 1)
    at_start = untrained(trajectories)["share"].drop_vars("step")
    redrawn = trajectories.get("untrained_share", np.nan)
    return data.assign(area_share=uniform / uniform.sum("object"), untrained_share=at_start.fillna(redrawn))


def attention(results: Results, trajectories: xr.Dataset) -> xr.DataArray:
    """Return what is shown of each method: its h if that has a scale of its own, and otherwise its shares."""
    has_scale = [results.methods[name].has_scale for name in trajectories["method"].values.tolist()]
    return trajectories["h"].where(xr.DataArray(has_scale, dims="method"), trajectories["share"])
