"""How far methods, and kinds of dataset, agree (Appendices C and L)."""

import xarray as xr
from scipy.stats import rankdata


def correlation(a: xr.DataArray, b: xr.DataArray, dim: str | list[str]) -> xr.DataArray:
    """Compute Pearson's r over the cells that both have. Unlike `xr.corr`, it is NaN where either is constant."""
    a, b = a.where(b.notnull()), b.where(a.notnull())
    varies = (a.max(dim) > a.min(dim)) & (b.max(dim) > b.min(dim))
    a, b = a - a.mean(dim), b - b.mean(dim)
    return (a * b).sum(dim) / ((a**2).sum(dim) * (b**2).sum(dim)).where(varies) ** 0.5


def ranked(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Replace values by their ranks along a dimension. NaN stays NaN."""
    return values.copy(data=rankdata(values, axis=values.get_axis_num(dim), nan_policy="omit"))
