"""Observations are one array or a dict of arrays. These helpers let the rest of the code treat both alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

# One observation or a batch of them.
Observation = np.ndarray | dict[str, np.ndarray]
# The inputs by name. A lone array has the name None.
NamedInputs = dict[Any, Any]


def as_dict(value: Any) -> NamedInputs:
    """Give the inputs by name. A lone array gets the name None."""
    return dict(value) if isinstance(value, Mapping) else {None: value}


def from_dict(named: NamedInputs) -> Any:
    """Undo `as_dict`."""
    return named.get(None, named)


def map_inputs(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to the array, or to every array of the dict."""
    return from_dict({name: function(part) for name, part in as_dict(value).items()})


def batch_size(observations: Any) -> int:
    """Count the rows of a batch."""
    return len(next(iter(observations.values())) if isinstance(observations, Mapping) else observations)


def stacked(values: Sequence[Any]) -> Any:
    """Stack single observations into one batch."""
    return from_dict({name: np.stack([as_dict(value)[name] for value in values]) for name in as_dict(values[0])})


def joined(chunks: Sequence[NamedInputs]) -> NamedInputs:
    """Join consecutive batches, which can be in any form that `np.asarray` takes."""
    return {name: np.concatenate([np.asarray(chunk[name]) for chunk in chunks]) for name in chunks[0]}


def as_bytes(observation: Any) -> bytes:
    """Give an observation's raw bytes, to hash or to compare."""
    return b"".join(part.tobytes() for part in as_dict(observation).values())
