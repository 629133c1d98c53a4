"""Which of an ONNX file's inputs and outputs are the observation, the state and the action. Nothing is guessed."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hprofile.arrays import as_dict
from hprofile.errors import HProfileError, unknown
from hprofile.policies.onnx.graphs import Graph, Port

_KINDS = {
    "logits": r"(action_|policy_)?logits?",
    "probabilities": r"(action_|policy_)?prob(s|abilities)",
    "q_values": r"q_?(values?|vals)?",
    "actions": r"((continuous|discrete|deterministic)_)*actions?",
}
_TENSES = {"in", "input", "out", "output", "new", "next", "prev", "previous", "updated", "initial", "final"}


class Feed(NamedTuple):
    """How one of the observation's arrays becomes an input.

    Attributes:
        key: The array's, or None for a lone one.
        axes: The order of a batch's axes that the file takes.
        shape: The input's, for one episode.
        scale: What it is multiplied by.
    """

    key: str | None
    axes: tuple[int, ...]
    shape: tuple[int, ...]
    scale: float


class Wiring(NamedTuple):
    """By the name of each input: its part of the observation, or the output that it takes from the last step."""

    feeds: Mapping[str, Feed]
    states: Mapping[str, str]


def wire(graph: Graph, given: Any, said: Mapping[str, str], divide_by_255: bool | None) -> Wiring:
    """Find the source of each input, from a batch of one observation and from what the user has `said`."""
    if isinstance(given, tuple):
        raise HProfileError(f"{graph.name} cannot take observations that are tuples. Flatten them with a wrapper.")
    arrays = as_dict(given)
    keys: dict[str, Any] = {}
    states: dict[str, str] = {}
    for name in graph.inputs:
        source = said.get(name, name if name in arrays else re.sub(r"^obs(ervation)?s?[_./]", "", name))
        if source in arrays:
            keys[name] = source
        elif name in said and source not in graph.outputs:
            raise HProfileError(f"inputs: {unknown('key or output', source, [*filter(None, arrays), *graph.outputs])}")
        elif name in said:
            states[name] = source
        elif len(alike := [one for one in graph.outputs if _stem(one) and _stem(one) == _stem(name)]) == 1:
            states[name] = alike[0]

    rest = [name for name in graph.inputs if name not in keys and name not in states]
    pairs = [(name, key) for name in rest for key in arrays if _fits(graph.inputs[name], arrays[key])]
    if not keys and (len(pairs) == 1 or len(rest) == len(arrays) == 1):
        name, key = pairs[0] if pairs else (rest[0], next(iter(arrays)))
        keys[name] = key
        rest.remove(name)
    for name in rest:
        shape = graph.inputs[name].single_shape
        alike = [
            one for one, port in graph.outputs.items() if port.single_shape == shape and one not in states.values()
        ]
        if not keys or len(alike) != 1 or len(graph.outputs) == len(states) + 1:
            observation = {key or "observation": array.shape[1:] for key, array in arrays.items()}
            raise HProfileError(
                f"{graph.name} does not say what its input {name!r} of shape {graph.inputs[name].shape} takes. Name a"
                f" key of the observation ({observation}), or for a state the output that holds its next value"
                f" ({', '.join(graph.outputs)}), as in inputs={{{name!r}: ...}} (--input {name}=...)."
            )
        states[name] = alike[0]
    return Wiring({name: _feed(graph, name, key, arrays[key], divide_by_255) for name, key in keys.items()}, states)


def _stem(name: str) -> str:
    """Reduce a state's name to what its input and its output share: h_in and h_out, or h0 and hn, are both h."""
    words = [word for word in re.split(r"[\W_]+", re.sub(r"[.:]\d+$", "", name.lower())) if word not in _TENSES]
    return re.sub(r"^([hc])_?[0n]$", r"\1", "_".join(words))


def _fits(port: Port, batch: np.ndarray) -> bool:
    return None in port.shape[1:] or math.prod(port.single_shape) == batch.size


def _feed(graph: Graph, name: str, key: str | None, batch: np.ndarray, divide_by_255: bool | None) -> Feed:
    port = graph.inputs[name]
    is_image = batch.ndim >= 4 and len(port.shape) >= 3
    orders = [tuple(range(batch.ndim)), *[(0, 3, 1, 2), (0, 2, 3, 1)] * (is_image and batch.ndim == 4)]
    for axes in orders:
        shape = batch.transpose(axes).shape
        sizes = zip(port.shape[::-1], shape[:0:-1], strict=False)
        if _fits(port, batch) and (not is_image or all(size in (None, own) for size, own in sizes)):
            break
    else:
        raise HProfileError(
            f"{graph.name} takes {name!r} in the shape {port.shape}, but the environment gives {batch.shape[1:]}. Add"
            " the frame stack or the wrappers of its training, and export it with a batch size of 1 or of any."
        )
    is_pixels = batch.dtype == np.uint8 and batch.ndim > 2 and port.dtype.kind == "f"
    if is_pixels and divide_by_255 is None and not graph.divides_by_255(name):
        raise HProfileError(
            f"the environment gives bytes, and {graph.name} takes {name!r} as floats without dividing them by 255. Say"
            " whether they have to be: divide_by_255=True or False (--divide-by-255 or --no-divide-by-255)."
        )
    is_open = None in port.shape[1:] or not port.shape
    return Feed(key, axes, shape if is_open else port.single_shape, 1 / 255 if is_pixels and divide_by_255 else 1)


def action_output(
    file: str,
    results: Mapping[str, np.ndarray],
    wiring: Wiring,
    space: gym.Space | None,
    said: str | Mapping[str, str] | None,
) -> tuple[str, str]:
    """Return the output that decides the action, and what it holds, from the `results` for one observation."""
    if isinstance(said, Mapping):
        return next(iter(said.items()))
    free = {name: values for name, values in results.items() if name not in wiring.states.values()} or results

    def can_hold(values: np.ndarray, kind: str) -> bool:
        if space is None:
            return True
        if kind != "actions":
            is_real = values.dtype.kind == "f"
            return is_real and not isinstance(space, gym.spaces.Box) and values.size == gym.spaces.flatdim(space)
        return values.size == math.prod(space.shape or ())

    def only(found: list[tuple[str, str]]) -> tuple[str, str] | None:
        fitting = [(name, kind) for name, kind in found if said in (None, kind) and can_hold(free[name], kind)]
        return fitting[0] if len(fitting) == 1 else None

    named = [(name, kind) for name in free for kind, words in _KINDS.items() if re.fullmatch(words, name.lower())]
    # Real numbers can only be actions if those are continuous. Whole ones are never anything else.
    is_continuous = isinstance(space, gym.spaces.Box)
    by_type = [(name, "actions") for name, values in free.items() if (values.dtype.kind != "f") != is_continuous]
    by_word = [(name, said) for name in free] if said else []
    own_choice = only([pair for pair in named if pair[1] == "actions"])
    if found := own_choice or only(named) or only(by_word) or only(by_type):
        return found
    listed = ", ".join(f"{name} {values.dtype}{list(values.shape)}" for name, values in free.items())
    example = '"logits"' if len(free) == 1 else f'{{"{next(iter(free))}": "logits"}}'
    raise HProfileError(
        f"{file} does not say what its outputs are ({listed}), for the actions {space}. Say whether it gives"
        f" {', '.join(_KINDS)}, as in outputs={example} (--outputs)."
    )
