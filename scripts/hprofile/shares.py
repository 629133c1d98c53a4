"""The paper's "proportion of attention"."""

import numpy as np
import xarray as xr


def shares(h: np.ndarray) -> np.ndarray:
    """Compute |h| / Σ|h| over the last axis, the objects. NaN objects are skipped, and an empty profile is NaN."""
    with np.errstate(invalid="ignore"):
        return np.abs(h) / np.nansum(np.abs(h), axis=-1, keepdims=True)


def by_group(result: xr.Dataset) -> xr.Dataset:
    """Merge each group of objects into one object, whose h is the sum of its members' h.

    Args:
        result: What `profile` returns, or the contents of a `trajectories.nc`. Its `object_group` names the groups.

    Returns:
        The same variables with the groups along `object`, and the shares computed anew.

    Example:
        >>> import numpy as np
        >>> from torch import nn
        >>> import hprofile
        >>> values, labels = np.eye(3), np.tile([1, 2, 3], (3, 1))
        >>> data = hprofile.LabeledDataset(values, labels, ["x", "y", "time"], groups={"place": ["x", "y"]})
        >>> result = hprofile.profile(hprofile.Agent(nn.Identity(), nn.Linear(3, 2)), data, "gradient")
        >>> hprofile.by_group(result)["share"].round(2).to_series().to_dict()
        {'place': 0.67, 'time': 0.33}
    """
    groups = result["object_group"].values
    names = list(dict.fromkeys(groups.tolist()))
    grouped = result.drop_dims("object")
    for name in result.data_vars.keys() & {"h", "area", "sample_h", "untrained_share", "h_by_lag"}:
        sums = [result[name].isel(object=groups == group).sum("object", min_count=1) for group in names]
        grouped[name] = xr.concat(sums, "object").transpose(*result[name].dims)
    h = grouped["h"].transpose(..., "object")
    share = h.copy(data=shares(h.values))
    if "share" in result:  # a profile that is too faint to have shares has none by group either
        share = share.where(result["share"].notnull().any("object"))
    return grouped.assign(share=share).assign_coords(object=names, object_group=("object", names))
