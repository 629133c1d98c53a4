"""Following a local change through a convolutional network, and computing only what it can reach."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, Tensors
from hprofile.saliency import layers
from hprofile.saliency.network import Network, Node
from hprofile.saliency.tracing import trace, verify

Window = tuple[slice, ...]  # along each axis but the samples'


def local_response(agent: Agent, x: Tensors, layer: str) -> "LocalResponse | None":
    """Return the local response if the network is a chain of known layers on one image, and otherwise None."""
    if None not in x:
        return None
    try:
        (network,) = trace(agent, x, layer)
        response = LocalResponse(network, x[None])
        verify(agent, x, layer, response.values[network.output])
    except HProfileError:
        return None
    return response if all(len(node.parents) == 1 for node in network.nodes) else None


class LocalResponse:
    """The ½‖Δoutput‖² of changes to windows of x, equal to a full forward pass's up to rounding.

    An affine layer maps a change to a change, whatever the input. An activation needs its unaltered input,
    but only inside the window. The window grows with each convolution, and ends at the first other layer.
    """

    def __init__(self, network: Network, x: Tensor) -> None:
        self.network = network
        self.values = network.run({None: x})
        self._columns = functools.lru_cache(maxsize=8)(self._weight_columns)  # a row of the grid repeats a few
        self._channels_last: dict[Node, Tensor] = {}

    def __call__(self, window: Window, change: Tensor, samples: Tensor) -> Tensor:
        scores = torch.zeros(len(change))
        # Where the picture is flat, blurring changes nothing.
        changed = change.flatten(1).any(dim=1)
        if changed.any():
            scores[changed] = self._follow(samples[changed], window, change[changed]).flatten(1).square().sum(1) / 2
        return scores

    def _follow(self, samples: Tensor, window: Window, change: Tensor) -> Tensor:
        nodes = self.network.nodes
        for index, node in enumerate(nodes):
            layer, before = node.layer, self.values[node.parents[0]]
            if not change.numel():  # the strides skipped the window
                break
            if isinstance(layer, layers.Pointwise) and layer.uniform:
                change = layer(change + before[:, *window][samples]).sub_(self.values[node][:, *window][samples])
            elif isinstance(layer, layers.Affine) and layer.is_plain_conv2d:
                window, change = _convolve(layer, window, change, self.values[node].shape)
            elif _flattens_into_linear(nodes[index : index + 2], self.values):
                linear = nodes[index + 1]
                columns = self._columns(linear, before.shape[1:], tuple((s.start, s.stop) for s in window))
                altered = self.values[linear][samples] + change.movedim(1, -1).flatten(1) @ columns.T
                return self._finish(nodes[index + 2 :], altered, samples)
            else:
                altered = before[samples]
                altered[:, *window] += change
                return self._finish(nodes[index:], altered, samples)
        return change

    def _finish(self, nodes: list[Node], altered: Tensor, samples: Tensor) -> Tensor:
        for node in nodes:
            altered = node.layer(altered)
        return (altered - self.values[self.network.output][samples]).reshape(len(altered), -1)

    def _weight_columns(self, linear: Node, shape: torch.Size, bounds: tuple[tuple[int, int], ...]) -> Tensor:
        """Return the linear layer's weights on a window, in the order in which the change lies in memory."""
        if linear not in self._channels_last:
            self._channels_last[linear] = layers.fast_layout(linear.layer.weight.unflatten(1, shape))
        return self._channels_last[linear][:, *(slice(*pair) for pair in bounds)].movedim(1, -1).flatten(1)


def _flattens_into_linear(nodes: list[Node], values: dict[Node, Tensor]) -> bool:
    kinds = [type(node.layer) for node in nodes]
    return kinds == [layers.Reshape, layers.Affine] and values[nodes[0]].ndim == 2


def _convolve(layer: layers.Affine, window: Window, change: Tensor, shape: torch.Size) -> tuple[Window, Tensor]:
    """Return the window of outputs whose receptive fields touch `window`, and their change."""
    reached, margins = [slice(0, shape[1])], list[int]()
    geometry = window[1:], layer.weight.shape[2:], layer.options["stride"], layer.options["padding"], shape[2:]
    for span, kernel, stride, padding, size in zip(*geometry, strict=True):
        start, stop = span.start + padding, span.stop + padding
        first, last = max((start - kernel) // stride + 1, 0), min((stop - 1) // stride, size - 1)
        if first > last:
            return window, change[:, :0]
        reached.append(slice(first, last + 1))
        margins[:0] = start - first * stride, last * stride + kernel - stop
    change = layers.fast_layout(F.pad(change, margins) if any(margins) else change)
    return tuple(reached), layers.fast_layout(
        F.conv2d(change, layer.weight[:, window[0]], stride=layer.options["stride"])
    )
