"""A policy in an ONNX file, which onnxruntime runs."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from hprofile.errors import HProfileError, unknown
from hprofile.policies.functions import OUTPUTS, FunctionAgent
from hprofile.policies.onnx.graphs import Graph
from hprofile.policies.onnx.running import Runner, batched
from hprofile.policies.onnx.wiring import action_output, wire
from hprofile.user_code import reporting_errors_of


class OnnxAgent(FunctionAgent):
    """An agent of an ONNX file. The arguments are those of `load_agent`."""

    what = "an ONNX file"

    def __init__(
        self, path: Path, outputs: str | Mapping[str, str] | None, inputs: Mapping[str, str], divide_by_255: bool | None
    ) -> None:
        super().__init__(np.asarray, "actions")  # the function comes with the environment
        self.name = str(path)
        self._graph = Graph.read(path)
        self._said = outputs, dict(inputs), divide_by_255
        named = outputs if isinstance(outputs, Mapping) else {}
        if len(named) > 1:
            raise HProfileError(f"`outputs` names the one output of {path} that decides the action, not {len(named)}.")
        choices = [
            ("outputs", named.values() if named else [outputs or "actions"], OUTPUTS),
            ("output", named, self._graph.outputs),
            ("input", inputs, self._graph.inputs),
        ]
        for what, names, known in choices:
            for name in set(names) - set(known):
                raise HProfileError(f"{path}: {unknown(what, name, known)}")

    def digest(self) -> str:
        return hashlib.sha256(self._graph.content + repr((self._said, self.act)).encode()).hexdigest()

    def _with_function(self, given: Any) -> Self:
        outputs, inputs, divide_by_255 = self._said
        wiring = wire(self._graph, given, inputs, divide_by_255)
        with reporting_errors_of(f"running {self.name}"):
            results = Runner(self._graph, wiring, "").results(given)
        output, kind = action_output(self.name, results, wiring, self._interface.action_space, outputs)
        if self.act and kind == "actions":
            raise HProfileError(f"{self.name} gives only its actions, so `act` cannot change how it chooses them.")
        single = Runner(self._graph, wiring, output)
        together = batched(single, given)
        state = single.first_state or None
        return self._with(function=together or single.one, kind=kind, batched=bool(together), _first_state=state)
