"""Observations with an object label for each input feature: X and X̄ of section 3.1."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from hprofile.arrays import (
    Arrays,
    NamedInputs,
    Observation,
    as_dict,
    batch_size,
    channel_axis,
    from_dict,
    map_inputs,
    map_values,
    take,
)
from hprofile.errors import HProfileError, unknown
from hprofile.storage.files import PathLike
from hprofile.storage.netcdf import read_netcdf, settings_of, with_header, write_netcdf
from hprofile.storage.ownership import check_replaceable

CHUNK_FEATURES = 1_500_000  # 53 Atari stacks: a method's memory does not grow with the dataset


def dimensions(name: str | None, ndim: int) -> list[str]:
    """Name the dimensions of one input. In a dict each input has its own, since their sizes differ."""
    axes = ["frame", "y", "x"] if ndim == 4 else ["feature"]
    return ["sample", *(axis if name is None else f"{name}_{axis}" for axis in axes)]


def channel_last(inputs: NamedInputs, channels: str | None) -> list[str | None]:
    """Name the inputs that are (n, y, x, channels). Unless `channels` says, their shapes decide."""
    if channels not in (None, "first", "last"):
        raise HProfileError(unknown("channels", channels, ["first", "last"]))
    shapes = {name: tuple(array.shape) for name, array in inputs.items() if array.ndim == 4}
    if channels:
        return list(shapes) if channels == "last" else []
    for shape in shapes.values():
        if channel_axis(shape[1:]) is None and shape[3] < min(shape[1:3]):
            raise HProfileError(
                f'images of shape {shape} could have their channels first or last. Say which, with channels="first" or'
                ' channels="last".'
            )
    return [name for name, shape in shapes.items() if channel_axis(shape[1:]) == "last"]


def sums_by_label(labels: np.ndarray, objects: int, values: np.ndarray | None = None) -> np.ndarray:
    """Sum values over each object's features, or count those. Column 0 of the (sample, 1 + objects) result is 0."""
    where = np.flatnonzero(labels != 0)
    cells = where // labels[0].size * (objects + 1) + labels.ravel()[where].astype(np.int64)
    weights = None if values is None else values.ravel()[where]
    return np.bincount(cells, weights, len(labels) * (objects + 1)).reshape(len(labels), -1)


def _array(values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise HProfileError(f"observations and labels must be arrays: {error}") from error


def _read_only_copy(arrays: Arrays, channel_last: Sequence[str | None]) -> Arrays:
    copies = {name: (np.moveaxis(x, 3, 1) if name in channel_last else x).copy(order="C") for name, x in arrays.items()}
    for array in copies.values():
        array.flags.writeable = False  # what is derived from it is cached
    return copies


class LabeledDataset:
    """Some observations, and the object that each of their features belongs to.

    Args:
        observations: An array (n, frames, y, x) or (n, features), or a dict of those. uint8 images are read as /255.
        labels: Integers of the same shape. 0 is background, and i + 1 is `objects[i]`.
        objects: The objects' names.
        settings: JSON data that says how the dataset was made, and is saved with it. Its `frames`, if given, is how
            many frames an image holds. Otherwise three channels are one frame, and any other number are that many.
        groups: The objects of each group, by its name, for `hprofile.by_group`. Any other object is its own group.
        channels: "first" or "last", where the images' shape does not tell. Channel-last images and their labels are
            kept channel-first.

    Raises:
        HProfileError: If the shapes disagree, a label has no object, or an observation is not finite.

    Example:
        >>> import numpy as np
        >>> import hprofile
        >>> data = hprofile.LabeledDataset(np.zeros((5, 4)), np.tile([1, 1, 2, 2], (5, 1)), ["cart", "pole"])
        >>> data.save("data.nc")
        >>> hprofile.LabeledDataset.load("data.nc")
        LabeledDataset((5, 4), objects=['cart', 'pole'])
    """

    def __init__(
        self,
        observations: ArrayLike | Mapping[str, ArrayLike],
        labels: ArrayLike | Mapping[str, ArrayLike],
        objects: Sequence[str],
        settings: Mapping[str, Any] | None = None,
        groups: Mapping[str, Sequence[str]] | None = None,
        channels: str | None = None,
    ) -> None:
        self._objects = _checked_names(objects)
        self.settings = dict(settings or {})
        self.groups = _checked_groups(groups or {}, self._objects)
        inputs, labeled = map_values(_array, as_dict(observations)), map_values(_array, as_dict(labels))
        if not inputs or inputs.keys() != labeled.keys():
            raise HProfileError("observations and labels must be two arrays, or two dicts with the same keys.")
        for name, array in inputs.items():
            _check_input(array, labeled[name], len(self._objects), "" if name is None else f"[{name!r}]")
        if len({len(array) for array in inputs.values()}) > 1:
            raise HProfileError(f"the inputs differ in their number of samples: {map_inputs(len, inputs)}.")
        self.channel_last = channel_last(inputs, channels)
        # `observations` and `labels` by input, as the library works on them.
        self.inputs = _read_only_copy(inputs, self.channel_last)
        self.input_labels = _read_only_copy(labeled, self.channel_last)
        self._reference: LabeledDataset | None = None
        # What else is known of each sample: its `allowed` actions, or the `elapsed` steps and each input's `past`.
        self.context: dict[str, np.ndarray] = {}

    @property
    def reference(self) -> "LabeledDataset":
        """The samples that stand in for an object that is ablated. Unless set, they are the dataset's own."""
        return self._reference or self

    @reference.setter
    def reference(self, data: "LabeledDataset") -> None:
        self._reference = data

    @property
    def observations(self) -> Any:
        """The observations, read-only, with images channel-first."""
        return from_dict(self.inputs)

    @property
    def labels(self) -> Any:
        """The labels, read-only, in the shape of the observations."""
        return from_dict(self.input_labels)

    @property
    def objects(self) -> list[str]:
        """The objects' names, in the order of their labels."""
        return list(self._objects)

    def object_coordinates(self) -> dict[str, object]:
        """Return the coordinates `object` and `object_group` of a profile on this dataset."""
        group_of = {name: group for group, members in self.groups.items() for name in members}
        return {"object": self.objects, "object_group": ("object", [group_of.get(name, name) for name in self.objects])}

    def __len__(self) -> int:
        return batch_size(self.inputs)

    def __repr__(self) -> str:
        return f"LabeledDataset({map_inputs(np.shape, self.observations)}, objects={self.objects})"

    def select(self, samples: slice | Sequence[int]) -> Self:
        """Return a dataset of these samples alone."""
        observations, labels = take(self.inputs, samples), take(self.input_labels, samples)
        selected = type(self)(observations, labels, self.objects, self.settings, self.groups, "first")
        selected.channel_last = self.channel_last
        selected.context = take(self.context, samples)
        return selected

    def chunk_slices(self) -> Iterator[slice]:
        """Yield consecutive slices of the samples, each small enough to work on at once."""
        size = max(CHUNK_FEATURES // sum(array[0].size for array in self.inputs.values()), 1)
        for start in range(0, len(self), size):
            yield slice(start, min(start + size, len(self)))

    def feature_means(self) -> Arrays:
        """Return each vector input's mean over the reference, which stands in for a feature that is ablated."""
        vectors = {name: array for name, array in self.reference.inputs.items() if array.ndim == 2}
        return map_values(lambda array: array.mean(axis=0, dtype=float).astype(np.float32), vectors)

    @functools.cached_property
    def areas(self) -> np.ndarray:
        """The number of features with each label, (sample, 1 + objects). Column 0 is the background."""
        counts = np.zeros((len(self), len(self._objects) + 1), np.int64)
        for labels in self.input_labels.values():
            for samples in self.chunk_slices():
                counts[samples] += sums_by_label(labels[samples], len(self._objects))
        counts[:, 0] = sum(labels[0].size for labels in self.input_labels.values()) - counts.sum(axis=1)
        return counts

    def save(self, path: PathLike) -> None:
        """Write a netCDF file. It replaces no file but one of hprofile's."""
        check_replaceable([Path(path)], "save the dataset under another name")
        attributes = {"groups": json.dumps(self.groups), "channel_last": json.dumps(self.channel_last)}
        stored = as_stored(self).assign_attrs(attributes)
        for name, values in self.context.items():
            stored[f"context_{name}"] = ["sample", *(f"{name}_{axis}" for axis in range(1, values.ndim))], values
        write_netcdf(with_header(stored, "dataset", self.settings), path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` or the workflow has written."""
        stored = read_netcdf(path, "dataset")
        suffixes = {name: _suffix(name, i) for i, name in enumerate(json.loads(stored.inputs))}
        observations, labels = (
            {name: stored[variable + suffix].values for name, suffix in suffixes.items()}
            for variable in ("observations", "labels")
        )
        objects, groups = stored["object"].values.tolist(), json.loads(stored.attrs["groups"])
        data = cls(observations, labels, objects, settings_of(stored), groups, "first")
        data.channel_last = json.loads(stored.attrs.get("channel_last", "[]"))
        context = [str(name) for name in stored.data_vars if str(name).startswith("context_")]
        data.context = {name.removeprefix("context_"): stored[name].values for name in context}
        return data


def stored_arrays(data: LabeledDataset, variable: str, arrays: Observation) -> dict[str, tuple[list[str], np.ndarray]]:
    """Name the arrays of one variable and their dimensions. Inputs are numbered, as a key may be no netCDF name."""
    named, inputs = {}, as_dict(arrays)
    for index, (name, part) in enumerate(data.inputs.items()):
        dims = dimensions(None if name is None else f"input{index}", part.ndim)
        named[variable + _suffix(name, index)] = dims, inputs[name]
    return named


def as_stored(data: LabeledDataset) -> xr.Dataset:
    """Return the dataset as a file holds it."""
    variables = stored_arrays(data, "observations", data.observations) | stored_arrays(data, "labels", data.labels)
    return xr.Dataset(variables, {"object": data.objects}, {"inputs": json.dumps(list(data.inputs))})


def _suffix(name: str | None, index: int) -> str:
    return "" if name is None else f"_{index}"


def _checked_names(objects: Sequence[str]) -> tuple[str, ...]:
    names = tuple(objects) if np.iterable(objects) and not isinstance(objects, str | set) else ()
    if not names or not all(isinstance(name, str) and name for name in names):
        raise HProfileError(f"objects must be a list of names, one for each label from 1 up, not {objects!r}.")
    if len(set(names)) < len(names):
        raise HProfileError(f"objects must have distinct names: {list(names)}.")
    return tuple(map(str, names))


def _checked_groups(groups: Mapping[str, Sequence[str]], objects: Sequence[str]) -> dict[str, list[str]]:
    checked = {str(name): [members] if isinstance(members, str) else list(members) for name, members in groups.items()}
    listed = [name for members in checked.values() for name in members]
    for name in listed:
        if name not in objects:
            raise HProfileError(f"groups: {unknown('object', name, objects)}")
        if listed.count(name) > 1:
            raise HProfileError(f"groups: {name!r} is listed twice.")
    if taken := [name for name in checked if name in objects and name not in listed]:
        raise HProfileError(f"groups: an object outside the group {taken[0]!r} has that name. Choose another.")
    return checked


def _check_input(observations: np.ndarray, labels: np.ndarray, objects: int, key: str) -> None:
    if observations.ndim not in (2, 4) or not observations.size:
        raise HProfileError(
            f"observations{key} must be (n, frames, y, x) or (n, features) and not empty, but have shape"
            f" {observations.shape}. Give a lone grey image an axis of frames, and flatten anything else."
        )
    if observations.dtype.kind not in "iufb":
        raise HProfileError(f"observations{key} must be finite numbers, not {observations.dtype}.")
    if not np.isfinite([observations.min(), observations.max()]).all():
        raise HProfileError(f"observations{key} must be finite numbers, but hold NaN or infinity.")
    if labels.shape != observations.shape:
        raise HProfileError(f"labels{key} have shape {labels.shape}, but observations{key} {observations.shape}.")
    if labels.dtype.kind not in "iub":
        raise HProfileError(f"labels{key} must be integers, not {labels.dtype}.")
    if labels.min() < 0 or labels.max() > objects:
        raise HProfileError(
            f"labels{key} run from {labels.min()} to {labels.max()}, but only 0 (background) to {objects} have"
            " a meaning. Name every label in `objects`."
        )
