"""LRP neuron by neuron, for Fig. 5 and the sensitivity analysis."""

import torch
from torch import Tensor

from hprofile.arrays import (
    batch_size,
    map_values,
    take,
)
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent, Tensors
from hprofile.progress import progress
from hprofile.saliency.common import agent_for, chunks
from hprofile.saliency.lrp.rules import Backward
from hprofile.saliency.lrp.stages import stages_of


def neuron_scores(agent: Agent, data: LabeledDataset, settings: LRP) -> tuple[Tensor, Tensor]:
    """Return R_k^(output) as (sample, neuron), and Eq. 2's R_j^(k) as (sample, neuron, background + objects)."""
    if agent.memory is not None:
        raise HProfileError("the checks `neurons` and `sensitivity` take no agent with memory.")
    agent, stages, found = agent_for(data, agent), None, []
    for samples, x in chunks(data):
        stages = stages or stages_of(agent, x, settings)
        relevance, to_input = stages(x)
        labels = map_values(lambda array: torch.tensor(array, dtype=torch.int64), take(data.input_labels, samples))
        pool = _by_adjoint if stages.engine == "torch" else _by_neuron
        found.append((relevance, pool(to_input, relevance, labels, len(data.objects) + 1)))
    relevances, scores = zip(*found, strict=True)
    return torch.cat(relevances), torch.cat(scores)


def _pooled(maps: Tensors, labels: Tensors, size: int) -> Tensor:
    totals = torch.zeros(batch_size(maps), size)
    for name, part in maps.items():
        totals = totals.scatter_add(1, labels[name].flatten(1), part.flatten(1))
    return totals


def _by_adjoint(to_input: Backward, like: Tensor, labels: Tensors, size: int) -> Tensor:
    """Find every neuron's score at once, as the gradient of an object's score, which is linear in their weights."""
    with torch.enable_grad():
        weights = torch.ones_like(like, requires_grad=True)
        totals = _pooled(to_input(weights), labels, size).sum(0)
        return torch.stack([torch.autograd.grad(total, weights, retain_graph=True)[0] for total in totals], dim=2)


def _by_neuron(to_input: Backward, like: Tensor, labels: Tensors, size: int) -> Tensor:
    scores = []
    for one_hot in progress(torch.eye(like.shape[1]), description="LRP by neuron", unit="neurons"):
        scores.append(_pooled(to_input(one_hot.expand_as(like)), labels, size))
    return torch.stack(scores, dim=1)
