"""Jacobian saliency (Wang et al. 2016): the gradient of the greedy action's output."""

from collections.abc import Iterator
from typing import Any

from hprofile.agents.agent import Agent
from hprofile.config.methods import Method
from hprofile.datasets import LabeledDataset
from hprofile.saliency.backprop import input_gradient, speed_up
from hprofile.saliency.common import chunks, normalized, readout


def unscaled(agent: Agent, x: Any) -> Any:
    outputs = readout(agent, "outputs")
    return input_gradient(lambda x: outputs(x).max(dim=1).values, x)


def explain(agent: Agent, data: LabeledDataset, settings: Method) -> Iterator[Any]:
    speed_up(agent)
    for _, x in chunks(data):
        yield normalized(unscaled(agent, x))
