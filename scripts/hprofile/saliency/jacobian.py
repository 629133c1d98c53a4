"""Jacobian saliency (Wang et al. 2016): the gradient of the greedy action's output."""

from collections.abc import Iterator
from typing import Any

import torch

from hprofile.arrays import as_dict, from_dict, map_inputs
from hprofile.config.methods import Method
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent
from hprofile.saliency.backprop import differentiable_chunks, input_gradients
from hprofile.saliency.common import activations, normalized


def unscaled(agent: Agent, x: Any) -> Any:
    """Sum the absolute gradients over the action's dimensions. A discrete action has one."""

    def targets(received: Any) -> list[torch.Tensor]:
        outputs = activations(agent, received, "outputs")
        return [outputs.where(mask.bool(), 0) for mask in agent.preferred(outputs)]

    total = as_dict(map_inputs(torch.zeros_like, x))
    for gradients in input_gradients(agent, x, targets):
        for name, gradient in as_dict(gradients).items():
            total[name] += gradient.abs()
    return from_dict(total)


def explain(agent: Agent, data: LabeledDataset, settings: Method) -> Iterator[Any]:
    """Yield the maps, scaled to sum to 1 in each sample."""
    for x in differentiable_chunks(agent, data):
        yield normalized(unscaled(agent, x))
