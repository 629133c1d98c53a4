"""Small networks and datasets whose answers are known."""

import numpy as np
import torch
from torch import nn

import hprofile
from hprofile import environments
from hprofile.interventions import UNALTERED, Combined
from hprofile.policies.networks import small
from hprofile.rollout.engine import Condition, rollout
from hprofile.rollout.pool import EnvPool
from hprofile.rollout.scores import seeded_episodes


def untrained(actions, seed=0):
    torch.manual_seed(seed)
    return hprofile.Agent(small((4, 84, 84)), nn.Linear(256, actions), nn.Linear(256, 1))


def always(action, actions):
    """An agent that all but always takes one action."""
    head = nn.Linear(1, actions)
    nn.init.zeros_(head.weight)
    head.bias.data = 50.0 * (torch.arange(actions) == action)
    return hprofile.Agent(nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten()), head)


def agent_of(*layers, shape=(2, 12, 12), units=10, activation=nn.ReLU):
    """The layers, then a hidden layer that is F_c, then three actions and a value."""
    with torch.no_grad():
        width = nn.Sequential(*layers)(torch.zeros(2, *shape))[0].numel()
    features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(width, units), activation())
    return hprofile.Agent(features, nn.Linear(units, 3), nn.Linear(units, 1))


def cnn():
    return agent_of(nn.Conv2d(2, 4, 4, 2), nn.ReLU(), nn.Conv2d(4, 5, 3), nn.ReLU())


def mlp():
    return agent_of(nn.Linear(6, 12), nn.Tanh(), shape=(6,), activation=nn.Tanh)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.vision = nn.Sequential(nn.Conv2d(2, 3, 3, 2, 1), nn.LeakyReLU(), nn.Flatten(), nn.Linear(108, 8))
        self.joints = nn.Sequential(nn.Linear(6, 5), nn.LeakyReLU())
        self.shared = nn.Sequential(nn.Linear(13, 10), nn.LeakyReLU())

    def forward(self, x):
        return self.shared(torch.cat([self.vision(x["image"]), self.joints(x["joints"])], dim=1))


def branched():
    return hprofile.Agent(Branches(), nn.Linear(10, 3), nn.Linear(10, 1))


def images(n=5, shape=(2, 12, 12), seed=0):
    """Two noisy rectangles on a flat grey."""
    labels = np.zeros((n, *shape), np.uint8)
    labels[:, :, 1:4, 2:5], labels[:, :, 7:11, 6:11] = 1, 2
    noise = np.random.default_rng(seed).integers(60, 256, labels.shape)
    return hprofile.LabeledDataset(np.where(labels, noise, 40).astype(np.uint8), labels, ["a", "b"])


def vectors(n=5):
    values = np.random.default_rng(1).normal(size=(n, 6)).astype(np.float32)
    return hprofile.LabeledDataset(values, np.tile([1, 1, 2, 2, 2, 0], (n, 1)), ["a", "b"])


def both(n=5):
    image, joints = images(n), vectors(n)
    observations = {"image": image.observations, "joints": joints.observations}
    labels = {"image": image.labels, "joints": np.where(joints.labels, 3, 0)}
    return hprofile.LabeledDataset(observations, labels, ["a", "b", "joints"])


CASES = {"image": (cnn, images), "vector": (mlp, vectors), "dict": (branched, both)}


def flat(maps):
    """Maps or inputs of any kind as (sample, feature)."""
    arrays = maps.values() if hasattr(maps, "keys") else [maps]
    return np.concatenate([np.asarray(array).reshape(len(array), -1) for array in arrays], axis=1)


def error(found, expected):
    return np.linalg.norm(np.asarray(found) - np.asarray(expected)) / np.linalg.norm(expected)


def altered(settings, interventions, staged=False):
    """An environment whose episodes have these interventions."""
    env = environments.make(settings, staged)
    env.reset(seed=0, options={"intervention": Combined(tuple(interventions))})
    return env


def played(policy, settings, episodes, max_steps, intervention=UNALTERED, seed=0):
    """The returns of the evaluation's first episodes, and whether each was cut off."""
    condition = Condition(lambda: policy, seeded_episodes(seed, range(episodes), max_steps, intervention))
    with EnvPool(settings) as envs:
        (found,) = rollout(envs, [condition])
    return found["score"].values, found["cut_off"].values


def config(**study):
    """A small valid config, with the study's keys overridden."""
    algorithm = {"network": "small", "steps": 160, "checkpoints": {"count": 3}, "n_envs": 2}
    return {
        "name": "test",
        "environments": {
            "v0": "hprofile/BaselinePong-v0",
            "v1": "hprofile/DistractorPong-v0",
            "v2": "hprofile/DualPong-v0",
        },
        "algorithms": {"a2c": algorithm},
        "evaluation": {"episodes": 2, "max_steps": 40},
        "studies": {
            "pong": {
                "environments": ["v1", "v2"],
                "algorithms": "a2c",
                "seeds": 2,
                "dataset": {"algorithm": "a2c", "seeds": 1, "samples": 6, "span": 1000, "strict": True},
                "comparisons": {"reward": {"test": "anosim", "by": "environment"}},
            }
            | study
        },
    }
