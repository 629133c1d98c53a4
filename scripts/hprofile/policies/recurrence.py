"""An LSTM or a GRU as one step on a flat state, and an agent with memory as a network over a window of steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from hprofile.errors import HProfileError

STATE = "(starting state)"  # the name of that input of an unrolled network, and of the object that it makes up
# The object of the flags in that input which say where the episode starts. Its saliency is dropped.
BEGUN = "(has begun)"
WINDOW = "(window)"  # the name there of an input that has no other


def check_memory(memory: object) -> None:
    """Refuse anything but an LSTM or a GRU that can run one step at a time."""
    if not isinstance(memory, nn.LSTM | nn.GRU | nn.LSTMCell | nn.GRUCell):
        raise HProfileError(
            f"an Agent's memory must be an LSTM, GRU, LSTMCell or GRUCell, not {type(memory).__name__}."
        )
    if getattr(memory, "bidirectional", False) or getattr(memory, "proj_size", 0):
        raise HProfileError("an Agent's memory can be neither bidirectional nor projected.")


def state_size(memory: Any) -> int:
    """Count the numbers in the state: each layer's h, and an LSTM's c."""
    return getattr(memory, "num_layers", 1) * memory.hidden_size * (1 + isinstance(memory, nn.LSTM | nn.LSTMCell))


def step(memory: Any, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """Return the output and the next state. The gates are written out, so that LRP can tell them from the signals."""
    is_lstm, new = isinstance(memory, nn.LSTM | nn.LSTMCell), []
    for layer, own in enumerate(state.chunk(getattr(memory, "num_layers", 1), dim=1)):
        suffix = f"_l{layer}" if isinstance(memory, nn.RNNBase) else ""
        names = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        w_x, b_x, w_h, b_h = (getattr(memory, name + suffix, None) for name in names)
        if is_lstm:
            h, c = own.chunk(2, dim=1)
            enter, keep, signal, leave = (linear(x, w_x, b_x) + linear(h, w_h, b_h)).chunk(4, dim=1)  # type: ignore[arg-type]
            c = keep.sigmoid() * c + enter.sigmoid() * signal.tanh()
            x = leave.sigmoid() * c.tanh()
            new += [x, c]
        else:
            from_x, from_h = linear(x, w_x, b_x).chunk(3, dim=1), linear(own, w_h, b_h).chunk(3, dim=1)  # type: ignore[arg-type]
            reset, keep = (from_x[0] + from_h[0]).sigmoid(), (from_x[1] + from_h[1]).sigmoid()
            x = (1 - keep) * (from_x[2] + reset * from_h[2]).tanh() + keep * own
            new.append(x)
    return x, torch.cat(new, dim=1)


def split_head(head: nn.Module) -> tuple[nn.Module, nn.Module]:
    """Split a head that follows a memory into its hidden layers, whose output is then F_c, and the rest."""
    layers = list(head) if type(head) is nn.Sequential else [head]
    last = max((index for index, layer in enumerate(layers) if isinstance(layer, nn.Linear)), default=0)
    return (nn.Sequential(*layers[:last]), nn.Sequential(*layers[last:])) if last else (nn.Identity(), head)


class StepFrom(nn.Module):
    """One step of a memory, from the same fixed state in every row."""

    state: Tensor

    def __init__(self, memory: nn.Module, state: np.ndarray) -> None:
        super().__init__()
        self.memory = memory
        self.register_buffer("state", torch.tensor(state).to(next(memory.parameters())))

    def forward(self, x: Tensor) -> Tensor:
        return step(self.memory, x.flatten(1), self.state.expand(len(x), -1))[0]


class Unrolled(nn.Module):
    """The network from a window of observations, and the state at its start, to the memory's last output.

    The window's steps lie side by side along axis 1 of each input, oldest first. The input `STATE` holds the state, and
    then for each step whether the episode had begun.
    """

    def __init__(self, features: nn.Module, memory: nn.Module, prepare: Callable[[Any], Any]) -> None:
        super().__init__()
        self.features = features
        self.memory = memory
        self.prepare = prepare

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.run(inputs)[0]

    def run(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the last output and the last state."""
        size = state_size(self.memory)
        state, has_begun = inputs[STATE][:, :size], inputs[STATE][:, size:].detach() > 0.5
        steps = has_begun.shape[1]
        windows = {None if name == WINDOW else name: x for name, x in inputs.items() if name != STATE}
        every_step = {name: x.unflatten(1, (steps, -1)).flatten(0, 1) for name, x in windows.items()}
        encoded = self.features(self.prepare(every_step)).flatten(1).unflatten(0, (-1, steps))
        for time in range(steps):
            output, after = step(self.memory, encoded[:, time], state)
            state = torch.where(has_begun[:, time, None], after, 0)
        return output, state
