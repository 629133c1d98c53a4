"""Observations are one array or a dict of arrays. These helpers let the rest of the code treat both alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

# The inputs by name. A lone array has the name None.
Parts = dict[Any, Any]


def parts(value: Any) -> Parts:
    return dict(value) if isinstance(value, Mapping) else {None: value}


def whole(named: Parts) -> Any:
    """The inverse of `parts`."""
    return named.get(None, named)


def each(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to the array, or to every array of the dict."""
    return whole({name: function(part) for name, part in parts(value).items()})


def stacked(values: Sequence[Any]) -> Any:
    """Single observations as one batch."""
    return whole({name: np.stack([parts(value)[name] for value in values]) for name in parts(values[0])})


def joined(chunks: Sequence[Parts]) -> Parts:
    """Consecutive batches, in any form that `np.asarray` takes, as one."""
    return {name: np.concatenate([np.asarray(chunk[name]) for chunk in chunks]) for name in chunks[0]}


def as_bytes(observation: Any) -> bytes:
    return b"".join(part.tobytes() for part in parts(observation).values())
