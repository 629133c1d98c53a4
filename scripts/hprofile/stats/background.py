"""What a share would be without any learning, and how much saliency the shares leave out."""

import xarray as xr

from hprofile.stats.results import Results


def summed(results: Results) -> xr.DataArray:
    """Along `method`, whether h is a sum."""
    pooled = [method.pooling == "sum" for method in results.methods.values()]
    return xr.DataArray(pooled, {"method": list(results.methods)})


def object_part(data: xr.Dataset) -> xr.DataArray:
    on_objects = abs(data["h"]).sum("object", min_count=1)
    return on_objects / (on_objects + abs(data["background"]))
