"""The paper's "proportion of attention"."""

import numpy as np
import xarray as xr


def shares(h: np.ndarray) -> np.ndarray:
    """Compute |h| / Σ|h| over the last axis, the objects. NaN objects are skipped, and an empty profile is NaN."""
    with np.errstate(invalid="ignore"):
        return np.abs(h) / np.nansum(np.abs(h), axis=-1, keepdims=True)


def by_group(result: xr.Dataset) -> xr.Dataset:
    """A profile or trajectories with each group of objects as one object: its h is the sum of its members' h."""
    groups = result["object_group"].values
    names = list(dict.fromkeys(groups.tolist()))
    grouped = result.drop_dims("object")
    for name in result.data_vars.keys() & {"h", "area", "sample_h"}:
        sums = [result[name].isel(object=groups == group).sum("object", min_count=1) for group in names]
        grouped[name] = xr.concat(sums, "object").transpose(*result[name].dims)
    h = grouped["h"].transpose(..., "object")
    return grouped.assign(share=h.copy(data=shares(h.values))).assign_coords(
        object=names, object_group=("object", names)
    )
