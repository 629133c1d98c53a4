"""The paper's two-stage LRP (section 3.1 and Appendix A.1)."""

import warnings
from collections.abc import Iterator

import torch
from torch import Tensor

from hprofile.arrays import (
    NamedInputs,
)
from hprofile.config.methods import LRP
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.agent import Agent
from hprofile.saliency.common import chunks
from hprofile.saliency.effects import LazyMaps
from hprofile.saliency.lrp.stages import Stages, stages_of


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
        passes.append((dropped, ~stages.hidden.any(dim=1), stages.outputs.flatten(1).argmax(dim=1)))
        yield dict(to_input(weights))
    dropped, silent, actions = map(torch.cat, zip(*passes, strict=True))
    if stages and dropped.any():
        warnings.warn(_describe_dropped(dropped, silent, actions, stages), HProfileWarning, stacklevel=2)


def _describe_dropped(dropped: Tensor, silent: Tensor, actions: Tensor, stages: Stages) -> str:
    """Explain why no relevance reached F_c in some samples, and whether that leaves out one of the agent's actions."""
    sentences = [f"LRP passed no relevance to F_c in {dropped.sum()} of {len(dropped)} samples."]
    is_one_choice = len(stages.agent.best_action_masks(stages.outputs)) == 1 and stages.settings.target != "value"
    if is_one_choice and not dropped.all() and len(lost := actions[dropped].unique()) == 1:
        sentences.append(
            f"The dropped samples are all of one action, {lost.item()}, which the agent prefers in"
            f" {(actions == lost).sum()}. So the profile describes its other actions."
        )
    if silent.any():
        sentences.append(
            f"In {silent.sum()} of them F_c is silent, and the outputs come from biases alone. No rule helps there: the"
            " methods `perturbation` with layer=outputs, or `object`, can see what silences it."
        )
    if (dropped & ~silent).any() and stages.alpha == 1:
        sentences.append("With β = 0, a negative output without a positive contribution passes none. alpha=2 keeps it.")
    return " ".join(sentences)
