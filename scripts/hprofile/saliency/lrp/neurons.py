"""LRP neuron by neuron, for Fig. 5 and the sensitivity analysis."""

import numpy as np
import torch
from torch import Tensor

from hprofile.arrays import as_dict
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.policies.agent import Agent
from hprofile.progress import progress
from hprofile.saliency.common import agent_for, chunks
from hprofile.saliency.lrp.rules import Backward
from hprofile.saliency.lrp.stages import stages_of


def neuron_scores(agent: Agent, data: LabeledDataset, settings: LRP) -> tuple[Tensor, Tensor]:
    """Give R_k^(output) as (sample, neuron), and Eq. 2's R_j^(k) as (sample, neuron, background + objects)."""
    if agent.memory is not None:
        raise HProfileError("the checks `neurons` and `sensitivity` take no agent with memory.")
    agent, stages, found = agent_for(data, agent), None, []
    for samples, x in chunks(data):
        stages = stages or stages_of(agent, x, settings)
        relevance, to_input = stages(x)
        labels = {
            name: torch.from_numpy(array[samples].astype(np.int64)) for name, array in as_dict(data.labels).items()
        }
        pool = _by_adjoint if stages.engine == "torch" else _by_neuron
        found.append((relevance, pool(to_input, relevance, labels, len(data.objects) + 1)))
    relevances, scores = zip(*found, strict=True)
    return torch.cat(relevances), torch.cat(scores)


def _pooled(maps: dict[str, Tensor], labels: dict[str, Tensor], size: int) -> Tensor:
    totals = torch.zeros(len(next(iter(maps.values()))), size)
    for name, part in maps.items():
        totals = totals.scatter_add(1, labels[name].flatten(1), part.flatten(1))
    return totals


def _by_adjoint(to_input: Backward, like: Tensor, labels: dict[str, Tensor], size: int) -> Tensor:
    """Find every neuron's score at once, as the gradient of an object's score, which is linear in their weights."""
    with torch.enable_grad():
        weights = torch.ones_like(like, requires_grad=True)
        totals = _pooled(to_input(weights), labels, size).sum(0)
        return torch.stack([torch.autograd.grad(total, weights, retain_graph=True)[0] for total in totals], dim=2)


def _by_neuron(to_input: Backward, like: Tensor, labels: dict[str, Tensor], size: int) -> Tensor:
    scores = []
    for one_hot in progress(torch.eye(like.shape[1]), description="LRP by neuron", unit="neurons"):
        scores.append(_pooled(to_input(one_hot.expand_as(like)), labels, size))
    return torch.stack(scores, dim=1)
