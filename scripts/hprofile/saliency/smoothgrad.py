"""SmoothGrad (Eq. 8): the mean gradient over noisy copies of the input.

Unlike zennit's, σ is not scaled by the input's range, and no copy is left clean.
"""

from collections.abc import Iterator

import torch

from hprofile.arrays import (
    map_inputs,
    map_values,
)
from hprofile.config.methods import SmoothGrad
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent, NetworkInput, Tensors
from hprofile.saliency.backprop import differentiable_chunks, input_gradients
from hprofile.saliency.common import activations, normalized


def explain(agent: Agent, data: LabeledDataset, settings: SmoothGrad) -> Iterator[Tensors]:
    """Yield the maps. The noise is added to the input as the network receives it."""
    generator = torch.Generator().manual_seed(settings.seed)

    def noisy(part: torch.Tensor) -> torch.Tensor:
        return torch.randn(part.shape, generator=generator).mul_(settings.sigma) + part

    def target(received: NetworkInput) -> list[torch.Tensor]:
        return [activations(agent, map_inputs(noisy, received), settings.layer)]

    for x in differentiable_chunks(agent, data):
        total = map_values(torch.zeros_like, x)
        for _ in range(settings.samples):
            (gradients,) = input_gradients(agent, x, target)
            for name, gradient in gradients.items():
                total[name] += gradient
        yield normalized(total)  # the absolute value comes last, so that noise cancels
