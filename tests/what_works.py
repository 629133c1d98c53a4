"""Try every method on every kind of agent. Running this file writes the manual's table, which needs Flax."""

import tempfile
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
from exported import export
from hprofile.registry import METHODS
from reference import table

PAGE = Path(__file__).parents[1] / "docs/reference/agents.md"
OPENING = """<!-- Written by `PYTHONPATH=tests:tools python tests/what_works.py`. -->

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
        if isinstance(self.action_space, gym.spaces.Discrete):
            return [True, False, True]
        return [True] * (6 if isinstance(self.action_space, gym.spaces.MultiBinary) else 5)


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


def function():
    weights = np.random.default_rng(0).normal(0, 0.01, (288, 3))
    return hprofile.Agent.from_function(lambda x: x.reshape(len(x), -1) @ weights, "logits")


class Predicting:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return observation.sum(axis=(1, 2, 3)) % 3, None


def onnx(has_state):
    trunk, cell, head = modern.trunk(), nn.GRUCell(10, 10), nn.Linear(10, 3)

    def step(x, *state):
        hidden = cell(trunk(x / 255), *state) if state else trunk(x / 255)
        return (head(hidden), hidden) if state else head(hidden)

    inputs = {"obs": (1, 2, 12, 12)} | ({"h_in": (1, 10)} if has_state else {})
    with tempfile.TemporaryDirectory() as folder:
        path = export(
            Path(folder, "policy.onnx"), step, [trunk, cell, head], inputs, ["logits", "h_out"][: len(inputs)]
        )
        return hprofile.load_agent(path)


def flax_network():
    import flax.linen
    import jax

    network = flax.linen.Sequential([lambda x: x.reshape(len(x), -1) / 255, flax.linen.Dense(3)])
    parameters = network.init(jax.random.key(0), np.zeros((1, 2, 12, 12)))
    return hprofile.Agent.from_function(jax.jit(lambda x: network.apply(parameters, x)), "logits")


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
    "a NumPy function": function,
    "an object with `predict`": Predicting,
    "ONNX": lambda: onnx(has_state=False),
    "ONNX with a state": lambda: onnx(has_state=True),
}
QUICK = {"swap": {"floor": 0, "donors": 3}, "smoothgrad": {"samples": 2}, "integrated_gradients": {"steps": 2}}


def row(name, build):
    torch.manual_seed(0)
    agent = build()
    game = {"factory": lambda: Flicker(getattr(agent, "action_space", None)), "objects": OBJECTS}
    data, cells = hprofile.collect(game, agent, samples=12, span=10, window=3, burn_in=2), []
    for method in METHODS.entries:
        try:
            result = hprofile.profile(agent, data, method, **QUICK.get(method, {}))
            cells.append("yes" if np.isfinite(result["h"]).all() else "**no**")
        except hprofile.HProfileError:
            cells.append("**no**")
    verdicts = hprofile.reliance(agent, game, episodes=2, max_episodes=2, cores=1)["verdict"]
    return [name, *cells, "yes" if set(verdicts.index) >= set(OBJECTS) else "**no**"]


def line(name, build):
    with warnings.catch_warnings(action="ignore"):
        return f"| {' | '.join(row(name, build))} |\n"


def page(kinds):
    heading = table(["Agent", *(f"`{name}`" for name in METHODS.entries), "Reliance"], [])
    return f"{OPENING}{heading}\n" + "".join(line(name, build) for name, build in kinds.items())


if __name__ == "__main__":
    PAGE.write_text(page(KINDS | {"Flax": flax_network}))
