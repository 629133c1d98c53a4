"""Jacobian saliency (Wang et al. 2016): the gradient of the greedy action's output."""

from collections.abc import Iterator

import torch
from torch import Tensor

from hprofile.arrays import (
    map_values,
)
from hprofile.config.methods import Method
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent, NetworkInput, Tensors
from hprofile.saliency.backprop import differentiable_chunks, input_gradients
from hprofile.saliency.common import activations, normalized


def unscaled(agent: Agent, images: Tensor) -> Tensor:
    """Return the maps of a batch of images, without scaling them to sum to 1."""
    return _absolute_gradients(agent, {None: images})[None]


def _absolute_gradients(agent: Agent, x: Tensors) -> Tensors:
    """Sum the absolute gradients over the action's dimensions. A discrete action has one."""

    def targets(received: NetworkInput) -> list[Tensor]:
        outputs = activations(agent, received, "outputs")
        return [outputs.where(mask.bool(), 0) for mask in agent.best_action_masks(outputs)]

    total = map_values(torch.zeros_like, x)
    for gradients in input_gradients(agent, x, targets):
        for name, gradient in gradients.items():
            total[name] += gradient.abs()
    return total


def explain(agent: Agent, data: LabeledDataset, settings: Method) -> Iterator[Tensors]:
    """Yield the maps, scaled to sum to 1 in each sample."""
    for x in differentiable_chunks(agent, data):
        yield normalized(_absolute_gradients(agent, x))
