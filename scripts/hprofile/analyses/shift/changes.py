"""Which objects differ between two environments, whoever plays them.

A random policy plays both with the same seeds, and gives one observation of each at the same step. If nothing has
changed, the two of a pair are exchangeable. So signs are flipped at random in the maximum mean discrepancy (Gretton et
al. 2012), and the largest statistic over the objects sets one threshold for all (Westfall and Young 1993).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hprofile.analyses.reliance.objects import Members
from hprofile.analyses.shift import ITSELF, NOT_SEEN, RELATION
from hprofile.arrays import as_dict
from hprofile.policies.policy import RandomPolicy
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.episode import Episode, Recorder, Recording
from hprofile.rollout.pool import EnvPool

PAIRS_WITH_IMAGES, PAIRS_WITHOUT = 150, 400
LATEST_STEP = 100  # from which an observation is taken
ALPHA = 0.005  # for each of the two kinds of change, so at most 1% of equal environments get any
FLIPS = 4000
_STREAM = 0x5817F7


class _KeepLastStep(Recorder):
    def result(self) -> Recording:
        env = self.run.env
        values, labels = (as_dict(part).values() for part in (env.observation, env.labels()))
        return {"values": np.concatenate(list(values), axis=None), "labels": np.concatenate(list(labels), axis=None)}


def find_changes(home: EnvPool, shifted: EnvPool, objects: Members, masked: bool, seed: int) -> dict[str, str]:
    """Return how each object has changed: `ITSELF`, in its `RELATION` to the others, "" if not, or `NOT_SEEN`."""
    values, labels = _paired_observations(home, shifted, masked, seed)
    numbers = {name: number for number, name in enumerate(home.settings.objects, 1)}
    scale = 255 if values.dtype == np.uint8 else values.std(axis=0, dtype=float).clip(min=1e-12)
    kernels, is_seen = {}, {}
    for name, members in objects.items():
        mask = np.isin(labels, [numbers.get(member, 0) for member in members])
        is_seen[name] = mask.any()
        if members and not any(member in numbers for member in members) and home.settings.has_images:
            features = _background(values / scale, mask)
        else:  # with its mask, or a black object would be none
            features = np.hstack([np.where(mask, values / scale, 0), mask])
        kernels[name] = gaussian_kernel(features[:, np.ptp(features, axis=0) > 0])
    found = changes_in(kernels, np.random.default_rng([seed, _STREAM]))
    return {name: found[name] if is_seen[name] else NOT_SEEN for name in objects}


def _paired_observations(home: EnvPool, shifted: EnvPool, masked: bool, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return flat observations and their labels: those of one environment, and then their partners from the other."""
    policy = RandomPolicy(masked)
    pairs = PAIRS_WITH_IMAGES if home.settings.has_images else PAIRS_WITHOUT
    episodes = [Episode((seed, _STREAM, number), max_steps=LATEST_STEP) for number in range(pairs)]
    played = [rollout(envs, [Condition(lambda: policy, episodes)], "finding changes")[0] for envs in (home, shifted)]
    steps = np.random.default_rng([seed, _STREAM]).integers(np.minimum(*(one["steps"].values for one in played)))
    cut = [episode._replace(max_steps=int(step)) for episode, step in zip(episodes, steps, strict=True)]
    condition = Condition(lambda: policy, cut, _KeepLastStep)
    seen = [
        one for envs in (home, shifted) for one in rollout(envs, [condition], "finding changes")[0]["recording"].values
    ]
    return np.array([one["values"] for one in seen]), np.array([one["labels"] for one in seen])


def _background(values: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """Leave out of each pair the pixels that an object covers in either, or the objects' moves would show as holes."""
    return np.where(np.tile(np.logical_and(*np.split(is_free, 2)), (2, 1)), values, 0)


def gaussian_kernel(features: np.ndarray) -> np.ndarray:
    """Return the similarity of each two rows, on the scale of their mean squared distance."""
    distinct, index = np.unique(features.astype(np.float32), axis=0, return_inverse=True)  # so that equals stay equal
    centred = (distinct - distinct.mean(axis=0)).astype(float)
    products = centred @ centred.T
    distances = (products.diagonal()[:, None] + products.diagonal() - 2 * products)[np.ix_(index, index)]
    return np.exp(-distances / max(distances.mean() / 2, 1e-12))


def changes_in(kernels: Mapping[str, np.ndarray], rng: np.random.Generator) -> dict[str, str]:
    """Test each object's kernel, in which row i of the first half is paired with row i of the second."""
    differing = [name for name, kernel in kernels.items() if np.not_equal(*np.split(kernel, 2)).any()]
    itself = _significant({name: kernels[name] for name in differing}, rng)
    # A cue can stop telling the truth, and look as it always did. That shows in its products with the other objects.
    centred = {name: _centred(kernel) for name, kernel in kernels.items() if name not in itself}
    everything = sum(centred.values())
    joint = {name: centred[name] * (everything - centred[name]) for name in differing if name in centred}
    related = _significant(joint, rng) if len(centred) > 1 else []
    return {name: ITSELF if name in itself else RELATION if name in related else "" for name in kernels}


def _centred(kernel: np.ndarray) -> np.ndarray:
    means = kernel.mean(axis=0)
    return kernel - means - means[:, None] + means.mean()


def _significant(kernels: Mapping[str, np.ndarray], rng: np.random.Generator) -> Sequence[str]:
    statistics = {}
    signs = None
    for name, kernel in kernels.items():
        first, second = np.split(kernel, 2)
        contrast = np.subtract(*np.split(first - second, 2, axis=1))
        np.fill_diagonal(contrast, 0)
        if signs is None:
            signs = np.vstack([np.ones(len(contrast)), rng.choice([-1.0, 1.0], (FLIPS, len(contrast)))])
        statistics[name] = ((signs @ contrast) * signs).sum(axis=1) / max(np.linalg.norm(contrast), 1e-9)
    largest = np.max(list(statistics.values()), axis=0, initial=-np.inf)
    return [name for name, values in statistics.items() if np.mean(largest >= values[0] - 1e-9) <= ALPHA]
