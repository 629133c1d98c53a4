"""Gradients with respect to the input, for the methods that are built on them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hprofile.arrays import (
    map_values,
)
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, NetworkInput, Tensors
from hprofile.saliency.common import chunks
from hprofile.saliency.layers import Affine
from hprofile.saliency.received import received, refuse_inner_normalisation


class _Convolution(torch.autograd.Function):
    """A convolution whose backward pass is `Affine.transposed`. torch's own takes half of the whole gradient's time."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: Affine) -> Tensor:
        context.x, context.layer = x.detach(), layer
        return layer.operation(x, layer.weight, layer.bias, **layer.options)  # in the layout that the user expects

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradients[0], context.layer.weight, context.x), None


def speed_up(agent: Agent) -> None:
    """Switch the frozen agent's convolutions on few channels to the faster backward pass."""
    for module in agent.features.modules():
        if type(module) is nn.Conv2d and module.in_channels < 16 and module.padding_mode == "zeros":
            options = {key: getattr(module, key) for key in ("stride", "padding", "dilation", "groups")}
            if isinstance(module.weight, nn.Parameter):  # not recomputed at each call, as by weight norm
                layer = Affine(F.conv2d, module.weight, module.bias, **options)
                module.forward = lambda x, layer=layer: _Convolution.apply(x, layer)  # type: ignore[method-assign,misc]


def input_gradients(
    agent: Agent, x: Tensors, targets: Callable[[NetworkInput], Sequence[Tensor]], true_slopes: bool = False
) -> Iterator[Tensors]:
    """Yield ∂(Σ target)/∂x for each of the targets, which are computed from the input as the network receives it.

    Samples are independent, so each gets its own gradient. With `true_slopes` it is the gradient with respect to the
    raw input, before any normalisation.
    """
    inputs = map_values(lambda part: part.detach().requires_grad_(), x)
    try:
        with torch.enable_grad():
            prepared = agent.prepare(map_values(torch.clone, inputs)) if true_slopes else received(agent, inputs)
            totals = [target.sum() for target in targets(prepared)]
        for total in totals:
            keep = total is not totals[-1]
            gradients = torch.autograd.grad(total, list(inputs.values()), retain_graph=keep, allow_unused=True)
            named = zip(inputs, gradients, strict=True)
            yield {name: _unreached(agent, x, name) if found is None else found for name, found in named}
    except (RuntimeError, IndexError) as error:
        raise HProfileError(f"cannot take this network's gradient; `swap` needs none. {error}") from error


def _unreached(agent: Agent, x: Tensors, name: str | None) -> Tensor:
    """Return the zero gradient of an input that the network ignores, and refuse one that it reads all the same."""
    with torch.no_grad():
        variants = x[name], x[name].roll(1, 0), torch.zeros_like(x[name])
        hidden = [agent.features(agent.prepare(map_values(torch.clone, x | {name: one}))) for one in variants]
    if not all(torch.equal(hidden[0], other) for other in hidden[1:]):
        raise HProfileError(
            f"no gradient reaches {name or 'the input'}, although the network reads it: it turns it into integers, as"
            " for an embedding, or detaches it. Use the method `swap` or `lrp`."
        )
    return torch.zeros_like(x[name])


def differentiable_chunks(agent: Agent, data: LabeledDataset) -> Iterator[Tensors]:
    """Prepare a frozen agent for gradients, and yield its inputs chunk by chunk."""
    for samples, x in chunks(data):
        if samples.start == 0:
            refuse_inner_normalisation(agent, x)
            speed_up(agent)
        yield x
