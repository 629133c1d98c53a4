"""Try every method on every kind of agent. The manual's table is this test's result, and the file writes it."""

import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import hprofile
import modern
from hprofile.registry import METHODS
from reference import table

PAGE = Path(__file__).parents[2] / "docs/reference/agents.md"
OPENING = """<!-- Written by `PYTHONPATH=tests:tools python tests/examples/test_what_works.py`. -->

# What works with which agent

A test gives a small agent of each kind an environment with image observations, and tries each method on it.
*Yes* means that the method gave a profile, and that the agent could run with an object ablated.
Other tests check the numbers.

"""
OBJECTS = {"top": {"y": [0, 4]}, "bottom": {"y": [8, 12]}}


class Flicker(gym.Env):
    observation_space = gym.spaces.Box(0, 255, (2, 12, 12), np.uint8)

    def __init__(self, actions=None):
        self.action_space = actions or gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.step(None)[0], {}

    def step(self, action):
        self.steps += 1
        return self.np_random.integers(256, size=(2, 12, 12), dtype=np.uint8), 0.0, self.steps > 12, False, {}

    def action_masks(self):
        return [True, False, True]


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 10)
        self.layers = modern.impala().features

    def forward(self, x):
        return self.layers(x)


class Summed(nn.Module):
    def forward(self, x):
        return x.cumsum(-1)


def plain(outputs=3, **options):
    return hprofile.Agent(modern.trunk(), nn.Linear(10, outputs), **options)


def sb3(kind, policy="MlpPolicy", actions=None, **options):
    return lambda: kind(policy, Flicker(actions), **options)


CONTINUOUS = gym.spaces.Box(-1, 1, (2,))
KINDS = {
    "plain CNN": plain,
    **modern.NETWORKS,
    "GRU": lambda: plain(memory=nn.GRUCell(10, 10)),
    "LSTM": lambda: plain(memory=nn.LSTM(10, 10)),
    "an operation that LRP has no rule for": lambda: hprofile.Agent(modern.trunk(Summed(), Summed()), nn.Linear(10, 3)),
    "SB3 DQN": sb3(DQN, buffer_size=10),
    "SB3 custom extractor": sb3(PPO, policy_kwargs={"features_extractor_class": Extractor}),
    "RecurrentPPO": sb3(RecurrentPPO, "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 8}),
    "MaskablePPO": sb3(MaskablePPO),
    "continuous actions (SAC)": sb3(SAC, actions=CONTINUOUS, buffer_size=10),
    "multi-discrete actions": sb3(PPO, actions=gym.spaces.MultiDiscrete([2, 3])),
    "multi-binary actions": sb3(PPO, actions=gym.spaces.MultiBinary(3)),
}
QUICK = {"swap": {"floor": 0, "donors": 3}, "smoothgrad": {"samples": 2}, "integrated_gradients": {"steps": 2}}


def row(name, build):
    torch.manual_seed(0)
    agent = build()
    game = {"factory": lambda: Flicker(agent.action_space), "objects": OBJECTS}
    data, cells = hprofile.collect(game, agent, samples=12, span=10, window=3, burn_in=2), []
    for method in METHODS.entries:
        try:
            result = hprofile.profile(agent, data, method, **QUICK.get(method, {}))
            cells.append("yes" if np.isfinite(result["h"]).all() else "**no**")
        except hprofile.HProfileError:
            cells.append("**no**")
    verdicts = hprofile.reliance(agent, game, episodes=2, max_episodes=2, cores=1)["verdict"]
    return [name, *cells, "yes" if set(verdicts.index) >= set(OBJECTS) else "**no**"]


def page():
    with warnings.catch_warnings(action="ignore"):
        rows = [row(name, build) for name, build in KINDS.items()]
    return OPENING + table(["Agent", *(f"`{name}`" for name in METHODS.entries), "Reliance"], rows) + "\n"


def test_the_manuals_table_says_what_works():
    assert page() == PAGE.read_text()


if __name__ == "__main__":
    PAGE.write_text(page())
