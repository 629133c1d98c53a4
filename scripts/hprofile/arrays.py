"""Observations are one array or a dict of arrays. Inside the library they are dicts, and these helpers convert."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")

# One observation or a batch of them, as a user or an environment gives it.
Observation = np.ndarray | dict[str, np.ndarray]
# Something for each input, by the input's name. A lone array has the name None.
NamedInputs = dict[Any, T]
Arrays = NamedInputs[np.ndarray]


def as_dict(value: object) -> NamedInputs:
    """Return the inputs by name. A lone array gets the name None."""
    return dict(value) if isinstance(value, Mapping) else {None: value}


def from_dict(named: NamedInputs) -> Any:
    """Undo `as_dict`."""
    return named.get(None, named)


def map_values(function: Callable[[T], U], inputs: NamedInputs[T]) -> NamedInputs[U]:
    """Apply `function` to each input."""
    return {name: function(part) for name, part in inputs.items()}


def map_inputs(function: Callable[[Any], Any], value: object) -> Any:
    """Apply `function` to the array, or to every array of the dict."""
    return from_dict(map_values(function, as_dict(value)))


def take(inputs: NamedInputs, rows: slice | Sequence[int] | np.ndarray) -> NamedInputs:
    """Return these rows of each input."""
    return {name: part[rows] for name, part in inputs.items()}


def batch_size(observations: Observation | NamedInputs) -> int:
    """Count the rows of a batch."""
    return len(next(iter(observations.values())) if isinstance(observations, Mapping) else observations)


def as_floats(batch: np.ndarray) -> np.ndarray:
    """Return a float32 copy of one input's batch. uint8 images are divided by 255, and nothing else is."""
    floats = batch.astype(np.float32, order="C")
    if batch.ndim == 4 and batch.dtype == np.uint8:
        floats /= 255
    return floats


def channel_axis(shape: Sequence[int]) -> str | None:
    """Return whether an image of three axes has its channels "first" or "last", or None if its shape does not tell."""
    first, middle, last = shape
    is_first, is_last = first <= 4 < min(middle, last), last <= 4 < min(first, middle)  # as in a picture
    if not (is_first or is_last):
        is_first, is_last = first != middle == last, first == middle != last  # as on a square board
    if not (is_first or is_last):
        is_first, is_last = 4 * first <= min(middle, last), 4 * last <= min(first, middle)
    if not (is_first or is_last):
        is_first, is_last = first == 1, last == 1
    return "first" if is_first else "last" if is_last else None


def stacked(values: Sequence[Any]) -> Any:
    """Stack single observations into one batch."""
    if isinstance(values[0], dict):
        return {name: np.array([value[name] for value in values]) for name in values[0]}
    return np.array(values)  # several times faster than np.stack on short vectors


def joined(chunks: Sequence[NamedInputs]) -> Arrays:
    """Join consecutive batches, which can be in any form that `np.asarray` takes."""
    return {name: np.concatenate([np.asarray(chunk[name]) for chunk in chunks]) for name in chunks[0]}


def as_bytes(observation: Observation) -> bytes:
    """Return an observation's raw bytes, to hash or to compare."""
    return b"".join(part.tobytes() for part in as_dict(observation).values())
