"""Running an ONNX file as a policy's function: one episode at a time, or in batches where its graph allows."""

import functools
import itertools
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from hprofile.arrays import as_dict
from hprofile.policies import trees
from hprofile.policies.onnx.graphs import Graph, session_of
from hprofile.policies.onnx.wiring import Wiring

State = Mapping[str, np.ndarray]
CHECKED_ROWS = 7


class Runner:
    """A function from observations, and a state if the file has one, to one of its outputs.

    Attributes:
        first_state: Zeros for each state input.
        state_axis: The axis of those inputs along which episodes lie. A recurrent layer's is the second.
    """

    def __init__(self, graph: Graph, wiring: Wiring, output: str, state_axis: int = 0) -> None:
        self.graph = graph
        self.wiring = wiring
        self.output = output
        self.state_axis = state_axis
        ports = {name: graph.inputs[name] for name in wiring.states}
        self.first_state = {name: np.zeros(port.single_shape, port.dtype) for name, port in ports.items()}
        self._session = session_of(graph.content)

    def results(self, observation: Any) -> dict[str, np.ndarray]:
        """Return every output for a batch of one observation, at the start of an episode."""
        values = self._session.run(None, self._inputs(observation) | self.first_state)
        return dict(zip(self.graph.outputs, map(np.asarray, values), strict=True))

    def one(self, observation: Any, state: State | None = None) -> Any:
        """Take one step of one episode, exactly as the file was exported."""
        outputs, after = self._run(self._inputs(trees.stack([observation])) | dict(state or {}))
        after = {name: values.reshape(self.first_state[name].shape) for name, values in after.items()}
        return outputs.ravel() if state is None else (outputs.ravel(), after)

    def __call__(self, observations: Any, state: State | None = None) -> Any:
        """Take one step of a batch of episodes."""
        rows = trees.length(observations)
        joined = {name: np.concatenate(values, self.state_axis) for name, values in (state or {}).items()}
        outputs, after = self._run(self._inputs(observations) | joined)
        outputs = outputs.reshape(rows, -1)
        if state is None:
            return outputs
        parted = {name: np.split(after[name].reshape(joined[name].shape), rows, self.state_axis) for name in joined}
        return outputs, {name: np.array(parts) for name, parts in parted.items()}

    def _inputs(self, observations: Any) -> dict[str, np.ndarray]:
        inputs = {}
        for name, feed in self.wiring.feeds.items():
            batch = as_dict(observations)[feed.key].transpose(feed.axes).astype(self.graph.inputs[name].dtype)
            shape = feed.shape if len(batch) == 1 else (len(batch), *feed.shape[1:])
            inputs[name] = batch.reshape(shape) if feed.scale == 1 else batch.reshape(shape) / round(1 / feed.scale)
        return inputs

    def _run(self, inputs: Mapping[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        outputs, *after = self._session.run([self.output, *self.wiring.states.values()], inputs)
        return outputs, dict(zip(self.wiring.states, after, strict=True))


def batched(single: Runner, observation: Any) -> Runner | None:
    """Return a runner for whole batches, if one can be made that agrees with single calls on unlike observations."""
    rng = np.random.default_rng(0)
    arguments = [trees.map_leaves(lambda batch: _variants(batch[0], rng), observation)]
    if single.first_state:
        arguments.append(trees.map_leaves(lambda state: _variants(state, rng), single.first_state))
    wiring = single.wiring
    for state_axis, in_reshapes in itertools.product((0, 1) if wiring.states else (0,), (False, True)):
        with suppress(Exception):  # a graph that cannot take a batch fails in many ways
            expected = trees.stack([single.one(*trees.rows(tuple(arguments), row)) for row in range(CHECKED_ROWS)])
            axes = dict.fromkeys(wiring.feeds, 0) | dict.fromkeys(wiring.states, state_axis)
            runner = Runner(single.graph.with_free_batch(axes, in_reshapes), wiring, single.output, state_axis)
            trees.map_leaves(
                functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5), runner(*arguments), expected
            )
            return runner
    return None


def _variants(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a batch of arrays like this one. Whole numbers stay within its range, since they may be indices."""
    shape = CHECKED_ROWS, *values.shape
    if values.dtype.kind == "f":
        return (values + rng.normal(0, 0.5, shape)).astype(values.dtype)
    return rng.integers(min(int(values.min()), 0), max(int(values.max()), 1), shape, endpoint=True).astype(values.dtype)
