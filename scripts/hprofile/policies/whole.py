"""A user's whole network, seen as features and a head without being cut in two."""

from typing import Any

import torch
from torch import nn

from hprofile.errors import HProfileError, unknown


def first_tensor(outputs: Any) -> Any:
    """Return the outputs themselves from tuples that start with them, such as Tianshou's ((mean, σ), state)."""
    while isinstance(outputs, tuple | list) and outputs:
        outputs = outputs[0]
    return outputs


class UpToLayer(nn.Module):
    """A network whose result is the output of one of its layers. It keeps its own outputs for `AfterLayer`."""

    def __init__(self, network: nn.Module, hidden: str) -> None:
        super().__init__()
        layers = [name for name, _ in network.named_modules(remove_duplicate=False) if name]
        if hidden not in layers:
            raise HProfileError(unknown("hidden layer", hidden, layers))
        self.network = network
        self.hidden = hidden
        self.outputs: list[object] = []

    def forward(self, x: torch.Tensor | dict[str, torch.Tensor]) -> torch.Tensor:
        seen = []

        def record(_: nn.Module, __: object, output: Any) -> Any:
            seen.append(first_tensor(output))
            return output.clone() if output is seen[-1] else output  # the next layer may work in place

        with self.network.get_submodule(self.hidden).register_forward_hook(record):
            self.outputs[:] = [self.network(x)]
        if len(seen) != 1:
            raise HProfileError(f"the layer {self.hidden!r} runs {len(seen)} times in a forward pass, not once.")
        return seen[0]


class _LastOutputs(list[object]):
    """The last outputs, which a copy of the agent does not take with it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_LastOutputs":
        return memo.setdefault(id(self), _LastOutputs())


class AfterLayer(nn.Module):
    """A head that returns what the network computed in the pass that made its input."""

    def __init__(self, features: UpToLayer) -> None:
        super().__init__()
        self.outputs = features.outputs = _LastOutputs()

    def forward(self, hidden: torch.Tensor) -> object:
        return first_tensor(self.outputs.pop())
