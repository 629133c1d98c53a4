"""From a method's maps to the h-profile (Eq. 1, 2 and 11)."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr

from hprofile.arrays import NamedInputs
from hprofile.config.methods import Method, Swap
from hprofile.datasets import LabeledDataset, sums_by_label
from hprofile.errors import HProfileWarning
from hprofile.policies.recurrence import BEGUN, STATE
from hprofile.saliency.effects import LazyMaps
from hprofile.shares import shares

UNMOVED = "no object moves the policy"


def _sums(maps: Iterable[NamedInputs], data: LabeledDataset) -> np.ndarray:
    """Sum each sample's saliency by label (Eq. 2). The result is (sample, 1 + objects), with the background first."""
    sums, start = np.zeros(data.areas.shape), 0
    for chunk in maps:
        for name, part in chunk.items():
            samples = slice(start, start + len(part))
            if isinstance(part, LazyMaps):
                sums[samples] += part.sums(data, start)
                continue
            values = np.asarray(part).reshape(len(part), -1)
            sums[samples] += sums_by_label(data.input_labels[name][samples], len(data.objects), values)
            sums[samples, 0] += values.sum(axis=1, dtype=np.float64)
        start = samples.stop
    # Most features are background, so it is quicker found as what the objects leave of the total.
    sums[:, 0] = np.where(data.areas[:, 0] > 0, sums[:, 0] - sums[:, 1:].sum(axis=1), 0 * sums[:, 0])
    return sums


def pool(maps: Iterable[NamedInputs], data: LabeledDataset, method: Method) -> xr.Dataset:
    """Pool the maps of consecutive chunks of the dataset to the profile that `hprofile.profile` describes."""
    sums = _sums(maps, data)
    used = np.isfinite(sums).all(axis=1)
    sums[~used] = np.nan
    with np.errstate(invalid="ignore", divide="ignore"):
        # A mean over no features is undefined, so such a sample does not count towards that object.
        scores = sums if method.pooling == "sum" else np.where(data.areas > 0, sums / data.areas, np.nan)
        h = np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)
        total = sums[used].sum() / used.sum()
    if not method.measures_background and data.areas[:, 0].any():
        h[0], scores = np.nan, np.column_stack([np.full(len(data), np.nan), scores[:, 1:]])
    share = shares(h[1:])
    floor = method.floor if isinstance(method, Swap) and method.has_scale else -np.inf
    if used.any() and (largest := sums[used, 1:].mean(axis=0).max()) < floor:
        share = np.full_like(share, np.nan)
        message = f"{UNMOVED}: the largest effect is {largest:.1g}, under the floor of {floor:g}."
        warnings.warn(f"{message} Shares would rank noise, so they are NaN.", HProfileWarning, stacklevel=3)
    elif np.isnan(share).all():
        warnings.warn("no saliency reached any object, so the shares are NaN.", HProfileWarning, stacklevel=3)
    for caveat in _caveats(data, method, used):
        warnings.warn(caveat, HProfileWarning, stacklevel=3)
    variables = {
        "h": ("object", h[1:]),
        "share": ("object", share),
        "background": h[0],
        "total": total,
        "samples_used": used.sum(),
        "sample_h": (("sample", "object"), scores[:, 1:]),
        "sample_background": ("sample", scores[:, 0]),
    }
    return xr.Dataset(variables, data.object_coordinates())


def _caveats(data: LabeledDataset, method: Method, used: np.ndarray) -> Iterator[str]:
    if not used.all():
        yield f"{(~used).sum()} of {len(used)} samples got no saliency at all, and are left out of the profile."
    if absent := [name for name, area in zip(data.objects, data.areas[:, 1:].T, strict=True) if not area.any()]:
        yield f"no sample shows {', '.join(absent)}, so the profile says nothing about attention to it."
    if method.type in ("object", "perturbation") and (constant := _constant_objects(data)):
        yield f"{', '.join(constant)} never varies in the dataset, so {method.type} cannot take it away. It gets 0."


def _constant_objects(data: LabeledDataset) -> list[str]:
    """Name the objects that are only features of vectors, and whose means are their values in every sample."""
    present, varying = set(), set()
    for name, values in data.reference.inputs.items():
        labels = data.reference.input_labels[name]
        if values.ndim == 2:
            present |= {*np.unique(labels).tolist()}
            varying |= {*np.unique(labels[:, values.max(axis=0) > values.min(axis=0)]).tolist()}
    constant = [data.objects[label - 1] for label in sorted(present - varying - {0})]
    return [name for name in constant if name not in (STATE, BEGUN)]
