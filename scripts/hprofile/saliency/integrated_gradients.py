"""Integrated gradients (Sundararajan et al. 2017) of the agent's preference for its action."""

from collections.abc import Iterator

import numpy as np
import torch

from hprofile.config.methods import IntegratedGradients
from hprofile.datasets import LabeledDataset
from hprofile.policies.agent import Agent, NetworkInput, Tensors, as_tensors
from hprofile.policies.recurrence import BEGUN, STATE
from hprofile.saliency.backgrounds import background_of
from hprofile.saliency.backprop import input_gradients, speed_up
from hprofile.saliency.common import activations, chunks, normalized, readout


def explain(agent: Agent, data: LabeledDataset, settings: IntegratedGradients) -> Iterator[Tensors]:
    """Yield the absolute attributions, summed over the action's dimensions and scaled to sum to 1 in each sample."""
    speed_up(agent)
    start = baseline(data.reference, settings.baseline)
    for _, x in chunks(data):
        found = attributions(agent, x, _keeping_episode_starts(start, x, data), settings.steps)
        yield normalized({name: torch.stack([one[name] for one in found]).abs().sum(0) for name in start})


def _keeping_episode_starts(start: Tensors, x: Tensors, data: LabeledDataset) -> Tensors:
    """Keep the path of an agent with memory from moving the start of its episode."""
    if BEGUN not in data.objects:
        return start
    is_flag = torch.from_numpy(data.labels[STATE][0] == data.objects.index(BEGUN) + 1)
    return {**start, STATE: torch.where(is_flag, x[STATE], start[STATE])}


def baseline(data: LabeledDataset, kind: str) -> Tensors:
    """Return the one sample from which every path starts."""
    if kind == "background":
        return as_tensors({name: values[None] for name, values in background_of(data).items()})
    totals = [{name: part.sum(0, keepdim=True) for name, part in x.items()} for _, x in chunks(data)]
    weight = 1 / len(data) if kind == "mean" else 0
    return {name: weight * torch.stack([total[name] for total in totals]).sum(0) for name in totals[0]}


def attributions(agent: Agent, x: Tensors, start: Tensors, steps: int) -> list[Tensors]:
    """Return the signed attributions of each dimension of the action. Each sums to the change in its target."""
    weights = target_weights(agent, readout(agent, "outputs")(x))

    def targets(received: NetworkInput) -> list[torch.Tensor]:
        outputs = activations(agent, received, "outputs")
        return [outputs * weight for weight in weights]

    totals = [{name: torch.zeros_like(part) for name, part in x.items()} for _ in weights]
    for node, width in zip(*np.polynomial.legendre.leggauss(steps), strict=True):  # on −1 to 1
        point = {name: torch.lerp(start[name], part, float(node + 1) / 2) for name, part in x.items()}
        # The path's length scales with the input as the gradient does inversely, so normalisation cancels by itself.
        for total, gradients in zip(totals, input_gradients(agent, point, targets, true_slopes=True), strict=True):
            for name, gradient in gradients.items():
                total[name] += float(width) / 2 * gradient * (x[name] - start[name])
    return totals


def target_weights(agent: Agent, outputs: torch.Tensor) -> list[torch.Tensor]:
    """Return each target as weights on the outputs: a continuous action, or the best choice less the mean of all."""
    blocks = agent.action_slices(outputs.shape[1])
    weights = [mask.float() for mask in agent.best_action_masks(outputs)]
    for weight, block in zip(weights, blocks, strict=True):
        if block.stop - block.start > 1:
            weight[:, block] -= 1 / (block.stop - block.start)
    return weights
