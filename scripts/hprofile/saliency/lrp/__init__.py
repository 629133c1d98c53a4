"""The paper's two-stage LRP (section 3.1 and Appendix A.1)."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from hprofile.arrays import (
    NamedInputs,
    take,
)
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.agent import Agent
from hprofile.saliency.common import chunks
from hprofile.saliency.effects import LazyMaps
from hprofile.saliency.lrp.stages import Stages, stages_of

LOST = 0.9  # of an action's samples: with so many dropped, a profile does not describe that action
RARE = 0.05  # of all samples: an action that is preferred in fewer hardly counts in a mean


def neuron_weights(relevance: Tensor, q: float, kind: str) -> Tensor:
    """Return Eq. 1's weight of each neuron of F_c. It is 0 outside S, the smallest set that holds q of all |R_k|."""
    magnitude, order = relevance.abs().double().sort(dim=1, descending=True, stable=True)
    running = magnitude.cumsum(1)
    kept = torch.zeros_like(relevance, dtype=torch.bool).scatter_(1, order, running - magnitude < q * running[:, -1:])
    if kind == "signed":
        return relevance * kept
    weights = relevance.abs() * kept
    return weights / weights.sum(1, keepdim=True).clamp(min=torch.finfo(weights.dtype).tiny)


def explain(agent: Agent, data: LabeledDataset, settings: LRP) -> Iterator[NamedInputs[Tensor | LazyMaps]]:
    """Yield Σ_k weight_k · R^(k)(x). The rules are linear in the relevance, so one pass does for all k."""
    stages, passes = None, []
    for _, x in chunks(data):
        stages = stages or stages_of(agent, x, settings)
        relevance, to_input = stages(x, deferred=True)
        if settings.neuron is None:
            weights = neuron_weights(relevance, settings.q, settings.weights)
        elif settings.neuron < relevance.shape[1]:
            weights = torch.zeros_like(relevance).index_fill_(1, torch.tensor(settings.neuron), 1)
        else:
            raise HProfileError(f"neuron is {settings.neuron}, but F_c has neurons 0 to {relevance.shape[1] - 1}.")
        dropped = ~weights.any(dim=1)
        weights[dropped] = torch.nan
        passes.append((dropped, ~stages.hidden.any(dim=1)))
        yield dict(to_input(weights))
    dropped, silent = map(torch.cat, zip(*passes, strict=True))
    if stages and dropped.any():
        warnings.warn(_describe_dropped(dropped, silent, stages), HProfileWarning, stacklevel=2)


def _describe_dropped(dropped: Tensor, silent: Tensor, stages: Stages) -> str:
    """Explain why no relevance reached F_c in some samples."""
    sentences = [f"LRP passed no relevance to F_c in {dropped.sum()} of {len(dropped)} samples."]
    if silent.any():
        sentences.append(
            f"In {silent.sum()} of them F_c is silent, and the outputs come from biases alone. No rule helps there: the"
            " methods `perturbation` with layer=outputs, or `object`, can see what silences it."
        )
    if (dropped & ~silent).any() and stages.alpha == 1:
        sentences.append("With β = 0, a negative output without a positive contribution passes none. alpha=2 keeps it.")
    return " ".join(sentences)


def lost_action(agent: Agent, data: LabeledDataset, used: np.ndarray, settings: LRP) -> str:
    """Say which action the samples that were `used` leave out, if any, and what would keep it."""
    outputs = np.concatenate([agent.forward(take(data.inputs, samples))[0] for samples in data.chunk_slices()])
    if len(agent.action_slices(outputs.shape[1])) > 1 or agent.is_continuous:
        return ""
    actions = outputs.argmax(axis=1)
    for action, count in zip(*np.unique(actions, return_counts=True), strict=True):
        dropped = np.sum(~used[actions == action])
        if count >= max(RARE * len(data), 2) and dropped >= LOST * count and used[actions != action].any():
            cure = "alpha=2 may keep them, and" if settings.alpha == 1 else "No rule helps, but"
            return (
                f"LRP passed no relevance in {dropped} of the {count} samples in which the agent prefers action"
                f" {action}, so it would describe only the other actions. {cure} the method `swap` does."
            )
    return ""
