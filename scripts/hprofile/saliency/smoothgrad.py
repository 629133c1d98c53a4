"""SmoothGrad (Eq. 8): the mean gradient over noisy copies of the input.

Unlike zennit's, σ is not scaled by the input's range, and no copy is left clean.
"""

from collections.abc import Iterator
from typing import Any

import torch

from hprofile.agents.agent import Agent
from hprofile.arrays import as_dict, from_dict, map_inputs
from hprofile.config.methods import SmoothGrad
from hprofile.datasets import LabeledDataset
from hprofile.saliency.backprop import input_gradient, speed_up
from hprofile.saliency.common import chunks, normalized, readout


def explain(agent: Agent, data: LabeledDataset, settings: SmoothGrad) -> Iterator[Any]:
    speed_up(agent)
    activations = readout(agent, settings.layer)
    generator = torch.Generator().manual_seed(settings.seed)

    def noisy(part: torch.Tensor) -> torch.Tensor:
        return torch.randn(part.shape, generator=generator).mul_(settings.sigma).add_(part)

    for _, x in chunks(data):
        total = as_dict(map_inputs(torch.zeros_like, x))
        for _ in range(settings.samples):
            for name, gradient in as_dict(input_gradient(activations, map_inputs(noisy, x))).items():
                total[name] += gradient
        yield normalized(from_dict(total))  # the absolute value comes last, so that noise cancels
