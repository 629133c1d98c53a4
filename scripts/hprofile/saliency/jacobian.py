"""Jacobian saliency (Wang et al. 2016): the gradient of the greedy action's output."""

from collections.abc import Iterator
from typing import Any

from hprofile.agents.agent import Agent
from hprofile.config.methods import Method
from hprofile.datasets import LabeledDataset
from hprofile.saliency.backprop import input_gradient, speed_up
from hprofile.saliency.common import chunks, normalized, readout


def explain(agent: Agent, data: LabeledDataset, settings: Method) -> Iterator[Any]:
    speed_up(agent)
    outputs = readout(agent, "outputs")
    for _, x in chunks(data):
        yield normalized(input_gradient(lambda x: outputs(x).max(dim=1).values, x))
