"""Arrays within tuples, lists and dicts, as a function may have for its observations and its state."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hprofile.errors import HProfileError


def _is_branch(tree: object) -> bool:
    is_list_of_arrays = isinstance(tree, list) and all(hasattr(part, "ndim") and part.ndim for part in tree)
    return isinstance(tree, tuple) or is_list_of_arrays


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply a function to each array of a tree, with the arrays in the same place of the others."""
    if isinstance(tree, Mapping):
        return {key: map_leaves(function, part, *(other[key] for other in others)) for key, part in tree.items()}
    if _is_branch(tree):
        parts = [map_leaves(function, *same) for same in zip(tree, *others, strict=True)]
        return type(tree)(*parts) if hasattr(tree, "_fields") else type(tree)(parts)
    return None if tree is None else function(tree, *others)


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, Mapping) or _is_branch(tree):
        for part in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _leaves(part)
    elif tree is not None:
        yield tree


def length(batch: Any) -> int:
    """Count the rows of a batch."""
    return len(next(_leaves(batch)))


def rows(batch: Any, index: Any) -> Any:
    """Index the first axis of each array."""
    return map_leaves(lambda leaf: np.asarray(leaf)[index], batch)


def stack(trees: Sequence[Any]) -> Any:
    """Make one batch of single trees."""
    return map_leaves(lambda *leaves: np.array(leaves), *trees)


def flattened(batch: Any, like: Any) -> np.ndarray:
    """Join a batch of states into (n, numbers). `like` is one state. Doubles hold a 32-bit random key exactly."""

    def columns(single: Any, leaf: Any) -> np.ndarray:
        leaf = np.asarray(leaf, float)
        if not leaf.ndim or leaf[0].size != np.size(single):
            raise HProfileError(
                f"the policy returned a state of shape {leaf.shape} for a batch, where `initial_state` has the shape"
                f" {np.shape(single)}. That has to be the state of one episode, with no axis for the batch."
            )
        return leaf.reshape(len(leaf), -1)

    parts: list[np.ndarray] = []
    map_leaves(lambda single, leaf: parts.append(columns(single, leaf)), like, batch)
    return np.hstack(parts)


def unflattened(numbers: np.ndarray, like: Any) -> Any:
    """Undo `flattened`, with the types of `like`. A plain number there, such as 0, stands for a real one."""
    start = 0

    def next_leaf(single: Any) -> np.ndarray:
        nonlocal start
        dtype = np.dtype(getattr(single, "dtype", float))
        values = numbers[:, start : start + np.size(single)].reshape(len(numbers), *np.shape(single))
        start += np.size(single)
        return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)

    return map_leaves(next_leaf, like)
