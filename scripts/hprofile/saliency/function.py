"""A user's plain function as a saliency method."""

from collections.abc import Iterator

import torch

from hprofile.arrays import map_inputs
from hprofile.config.methods import PlainFunction
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent
from hprofile.user_code import reporting_errors_of, resolve


def explain(agent: Agent, data: LabeledDataset, settings: PlainFunction) -> Iterator[object]:
    """Yield what `function(agent, data)` returns for the whole dataset, as it is."""
    with reporting_errors_of(settings.type), torch.enable_grad():
        maps = resolve(settings.function or settings.type)(agent, data)
    yield map_inputs(lambda part: part.detach().cpu().float() if isinstance(part, torch.Tensor) else part, maps)
