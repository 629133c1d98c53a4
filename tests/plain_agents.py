"""Agents with weights set by hand, and games in which their scores are known."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import hprofile


def layer(weights, bias=0.0):
    made = nn.Linear(len(weights[0]), len(weights))
    made.weight.data = torch.tensor(weights, dtype=torch.float32)
    made.bias.data = torch.zeros(len(weights)) + torch.tensor(bias)
    return made


def one_object_each(values):
    values = np.asarray(values, np.float32)
    labels = np.tile(np.arange(1, values.shape[1] + 1), (len(values), 1))
    return hprofile.LabeledDataset(values, labels, [*"abcdef"][: values.shape[1]])


class Signs(gym.Env):
    """Ten steps, each of which pays for pressing the button on the side of the first feature's sign."""

    def __init__(self, start=0, reward=1.0, space=None, constant=None):
        self.action_space = gym.spaces.Discrete(2, start=start)
        self.observation_space = space or gym.spaces.Box(-1, 1, (2,))
        self.reward, self.constant = reward, constant

    def observe(self):
        self.seen = self.observation_space.sample()
        return self.seen if self.constant is None else np.full_like(self.seen, self.constant)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        is_right = action - self.action_space.start == (self.seen.flat[0] > 0)
        return self.observe(), self.reward * is_right, self.steps == 10, False, {}


def reader(path=None, gain=1e4, ending=()):
    """It reads the first feature's sign, and so scores 10 in `Signs`."""
    features = nn.Sequential(layer([[-gain, 0], [gain, 0]]), nn.ReLU())
    return hprofile.Agent(features, nn.Sequential(layer([[1, 0], [0, 1]]), *ending))
