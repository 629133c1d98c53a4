"""What a share would be without any learning, and how much saliency the shares leave out."""

import xarray as xr

from hprofile.stats.results import Results


def summed(results: Results) -> xr.DataArray:
    """Tell along `method` whether h is a sum."""
    pooled = [method.pooling == "sum" for method in results.methods.values()]
    return xr.DataArray(pooled, {"method": list(results.methods)})


def object_part(data: xr.Dataset) -> xr.DataArray:
    """Give the part of all saliency that falls on objects, and not on the background."""
    on_objects = abs(data["h"]).sum("object", min_count=1)
    return on_objects / (on_objects + abs(data["background"]))
