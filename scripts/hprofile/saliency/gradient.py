"""Gradient saliency (Eq. 7): ∂(Σ_k F_c,k)/∂x."""

from collections.abc import Iterator
from typing import Any

from hprofile.agents.agent import Agent
from hprofile.config.methods import Gradient
from hprofile.datasets import LabeledDataset
from hprofile.saliency.backprop import input_gradient, speed_up
from hprofile.saliency.common import chunks, normalized, readout


def explain(agent: Agent, data: LabeledDataset, settings: Gradient) -> Iterator[Any]:
    speed_up(agent)
    for _, x in chunks(data):
        yield normalized(input_gradient(readout(agent, settings.layer), x))
