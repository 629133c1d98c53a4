"""The causal profile: how far the policy moves when one object is replaced by the same object from another sample.

This is permutation importance (Breiman 2001) for objects. It needs only forward passes, so it takes any network.
"""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np

from hprofile.arrays import (
    Arrays,
    NamedInputs,
    map_values,
    take,
)
from hprofile.config.methods import Swap
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.interventions.swapping import find_swaps
from hprofile.policies.agent import Agent, AnyAgent
from hprofile.policies.distributions import Categorical
from hprofile.policies.recurrence import BEGUN, STATE
from hprofile.saliency.backgrounds import background_of
from hprofile.saliency.effects import LazyMaps, as_maps, without_noise


def explain(agent: AnyAgent, data: LabeledDataset, settings: Swap) -> Iterator[NamedInputs[LazyMaps]]:
    """Yield the mean distance over each sample's donors, for the background and for each object."""
    if settings.distance != "policy" and (
        agent.is_continuous or (not isinstance(agent, Agent) and agent.kind == "actions")
    ):
        raise HProfileError(
            f"`distance: {settings.distance}` is for Q-values or logits, and this agent gives its actions themselves."
        )
    donors = choose_donors(data, settings)
    varies = np.zeros(len(data.objects) + 1, bool)
    effects = np.zeros((len(data), len(varies)))
    for samples in data.chunk_slices():
        allowed = data.context["allowed"][samples] if "allowed" in data.context else None
        unaltered = agent.distribution_outputs(take(data.inputs, samples), allowed)
        for rows in donors[:, samples]:
            for label, changed, swapped in swaps(data, samples, rows):
                mask = None if allowed is None else allowed[changed]
                before, after = unaltered[changed], agent.distribution_outputs(swapped, mask)
                effects[samples][changed, label] += distance(agent, before, after, mask, settings.distance)
                varies[label] = True
    if not isinstance(agent, Agent) and agent.draws > 1:
        effects = without_noise(effects)
    for samples in data.chunk_slices():
        yield as_maps(effects[samples] / len(donors), data, samples)
    is_constant = data.areas.any(axis=0) & ~varies
    if constant := [name for name in itertools.compress(data.objects, is_constant[1:]) if name not in (STATE, BEGUN)]:
        message = f"{', '.join(constant)} never varies in the dataset, so swap gives it 0 however much it is needed."
        warnings.warn(message, HProfileWarning, stacklevel=2)


def distance(
    agent: AnyAgent, before: np.ndarray, after: np.ndarray, action_mask: np.ndarray | None, kind: str = "policy"
) -> np.ndarray:
    """Return how far the policy moves between two batches of outputs, by one of `Swap.distance`'s kinds."""
    first, second = (agent.distribution_of(outputs, action_mask=action_mask) for outputs in (before, after))
    if kind == "policy":
        return first.distance(second)
    assert isinstance(first, Categorical) and isinstance(second, Categorical)
    return first.regret(second) if kind == "regret" else first.preference_change(second)


def choose_donors(data: LabeledDataset, settings: Swap) -> np.ndarray:
    """Return (donor, sample) rows of the reference. No sample is its own donor, and each serves equally often."""
    count, rng = len(data.reference), np.random.default_rng(settings.seed)
    if count < 2:
        raise HProfileError("swap takes each object from another sample, so it needs at least two.")
    if data.reference is not data:
        return rng.integers(count, size=(settings.donors, len(data)))
    circle, steps = rng.permutation(count), rng.permutation(np.arange(1, count))[: settings.donors]
    return circle[(np.argsort(circle) + steps[:, None]) % count]


def swaps(data: LabeledDataset, samples: slice, donors: np.ndarray) -> Iterator[tuple[int, np.ndarray, Arrays]]:
    """For each label that a swap changes in any sample, yield the label, those samples, and their new inputs."""
    own, labels = take(data.inputs, samples), take(data.input_labels, samples)
    given, given_labels = take(data.reference.inputs, donors), take(data.reference.input_labels, donors)
    background = background_of(data.reference)
    found = {
        name: find_swaps(own[name], labels[name], given[name], given_labels[name], background[name]) for name in own
    }
    for label in np.unique(np.concatenate([owners for _, _, owners in found.values()])).tolist():
        swapped = map_values(np.copy, own)
        is_changed = np.zeros(len(donors), bool)
        for name, (places, values, owners) in found.items():
            np.put(swapped[name], places[owners == label], values[owners == label])
            is_changed[places[owners == label] // own[name][0].size] = True
        yield label, np.flatnonzero(is_changed), take(swapped, is_changed)
