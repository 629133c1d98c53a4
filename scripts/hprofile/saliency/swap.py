"""The causal profile: how far the policy moves when one object is replaced by the same object from another sample.

This is permutation importance (Breiman 2001) for objects. It needs only forward passes, so it takes any network.
"""

import warnings
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from hprofile.arrays import NamedInputs, as_dict, from_dict
from hprofile.config.methods import Swap
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.policies.agent import Agent
from hprofile.policies.recurrence import BEGUN, STATE
from hprofile.saliency.backgrounds import background_of
from hprofile.saliency.common import chunk_slices
from hprofile.saliency.effects import spread

_BACKGROUNDS: weakref.WeakKeyDictionary[LabeledDataset, NamedInputs] = weakref.WeakKeyDictionary()


def explain(agent: Agent, data: LabeledDataset, settings: Swap) -> Iterator[Any]:
    """Yield the mean distance over each sample's donors, for the background and for each object."""
    if settings.distance == "regret" and agent.is_continuous:
        raise HProfileError("`distance: regret` is for Q-values, and this agent's actions are continuous.")
    donors = choose_donors(data, settings)
    varies = np.zeros(len(data.objects) + 1, bool)
    for samples in chunk_slices(data):
        own = {name: values[samples] for name, values in as_dict(data.observations).items()}
        effects = np.zeros((len(data.areas[samples]), len(varies)))
        for rows in donors[:, samples]:
            for label, changed, swapped in swaps(data, samples, rows):
                unswapped = from_dict({name: values[changed] for name, values in own.items()})
                if settings.distance == "regret":
                    moved = regret(agent.policy(unswapped)[0], agent.policy(from_dict(swapped))[0])
                else:
                    allowed = data.context["allowed"][samples][changed] if "allowed" in data.context else None
                    before, after = (agent.distribution(x, None, allowed)[0] for x in (unswapped, from_dict(swapped)))
                    moved = before.distance(after)
                effects[changed, label] += moved
                varies[label] = True
        yield from_dict(spread(effects / len(donors), data, samples))
    shown = data.areas.sum(axis=0) > 0
    if constant := [
        name
        for label, name in enumerate(data.objects, 1)
        if shown[label] and not varies[label] and name not in (STATE, BEGUN)
    ]:
        message = f"{', '.join(constant)} never varies in the dataset, so swap gives it 0 however much it is needed."
        warnings.warn(message, HProfileWarning, stacklevel=2)


def regret(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return what the action that is best `after` loses by the Q-values `before`. A flipped near-tie costs little."""
    return before.max(axis=1) - before[np.arange(len(before)), after.argmax(axis=1)]


def choose_donors(data: LabeledDataset, settings: Swap) -> np.ndarray:
    """Give (donor, sample) rows of the reference. No sample is its own donor, and each serves equally often."""
    count, rng = len(data.reference), np.random.default_rng(settings.seed)
    if count < 2:
        raise HProfileError("swap takes each object from another sample, so it needs at least two.")
    if data.reference is not data:
        return rng.integers(count, size=(settings.donors, len(data)))
    circle, steps = rng.permutation(count), rng.permutation(np.arange(1, count))[: settings.donors]
    return circle[(np.argsort(circle) + steps[:, None]) % count]


def swaps(data: LabeledDataset, samples: slice, donors: np.ndarray) -> Iterator[tuple[int, np.ndarray, NamedInputs]]:
    """For each label that a swap changes in any sample, yield the label, those samples, and their new inputs."""
    if data.reference not in _BACKGROUNDS:
        _BACKGROUNDS[data.reference] = background_of(data.reference)
    changes = {name: _changes(data, name, samples, donors) for name in as_dict(data.observations)}
    for label in np.unique(np.concatenate([owners for _, _, owners in changes.values()])).tolist():
        own = {name: values[samples].copy() for name, values in as_dict(data.observations).items()}
        is_changed = np.zeros(len(donors), bool)
        for name, (places, values, owners) in changes.items():
            np.put(own[name], places[owners == label], values[owners == label])
            is_changed[places[owners == label] // own[name][0].size] = True
        yield label, np.flatnonzero(is_changed), {name: values[is_changed] for name, values in own.items()}


def _changes(data: LabeledDataset, name: Any, samples: slice, donors: np.ndarray) -> tuple[np.ndarray, ...]:
    """List what the swaps change in one input: each flat place, its new value, and the label whose swap that is.

    An object leaves its place, and appears at the donor's. Nothing else may change with it. So it passes behind the
    sample's other objects, and where the donor has another object in its old place, the background shows there.
    """
    values, labels = (as_dict(arrays)[name][samples].ravel() for arrays in (data.observations, data.labels))
    reference = data.reference
    given, given_labels = (as_dict(x)[name][donors].ravel() for x in (reference.observations, reference.labels))
    places = np.flatnonzero((values != given) | (labels != given_labels))
    ours, theirs, background = labels[places], given_labels[places], _BACKGROUNDS[reference][name].ravel()
    owners = np.where(ours > 0, ours, theirs)
    new = np.where((theirs == 0) | (theirs == owners), given[places], background[places % background.size])
    differs = new != values[places]
    return places[differs], new[differs], owners[differs]
