"""Small SB3 models and their zips, to compare an imported agent with."""

import io
import pickle
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from sb3_contrib import QRDQN, TQC
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
from hprofile.arrays import map_inputs, stacked

pytestmark = pytest.mark.filterwarnings("error::hprofile.HProfileWarning")

VECTOR, IMAGE, RGB = Box(-3, 3, (5,)), Box(0, 255, (2, 36, 44), np.uint8), Box(0, 255, (36, 44, 3), np.uint8)
MIXED = Dict([("z", VECTOR), ("eye", RGB), ("mode", Discrete(4)), ("a", MultiDiscrete([2, 3])), ("on", MultiBinary(2))])
CHOICES, FORCES = Discrete(3), Box(np.float32([-1, 0]), np.float32([3, 0.5]))


class Noise(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = pickle.loads(pickle.dumps((observations, actions)))
        self.source = pickle.loads(pickle.dumps(observations))
        self.source.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.source.sample(), {}

    def step(self, action):
        return self.source.sample(), 1.0, False, False, {}


def model_of(kind, policy="Mlp", space=VECTOR, actions=CHOICES, wrap=lambda env: env, use_sde=False, **options):
    arguments = {"buffer_size": 10} if kind in (DQN, QRDQN, SAC, TD3, TQC) else {}
    arguments |= {"use_sde": True} if use_sde else {}
    policy = f"{policy}Policy" if isinstance(policy, str) else policy
    options |= {"ortho_init": False} if kind in (A2C, PPO) else {}
    env = wrap(DummyVecEnv([lambda: Noise(space, actions)]))
    model = kind(policy, env, policy_kwargs=options, seed=0, device="cpu", **arguments)
    for weights in model.policy.parameters():  # so that no two networks, such as a target's, are equal
        weights.data += torch.randn_like(weights) / 30
    return model


def samples(space, n=6):
    env = Noise(space, CHOICES)
    return stacked([env.reset()[0] for _ in range(n)])


@torch.no_grad()
def own(model, observations):
    """The policy's outputs, and its σ."""
    if env := model.get_vec_normalize_env():
        observations = env.normalize_obs(observations)
    policy, x = model.policy, model.policy.obs_to_tensor(observations)[0]
    if isinstance(model, DQN | QRDQN):
        return policy.q_net(x) if isinstance(model, DQN) else policy.quantile_net(x).mean(1), 0
    if isinstance(model, TD3):
        return policy.actor(x), 0
    if isinstance(model, SAC | TQC):
        policy.actor(x)
        return policy.actor.action_dist.distribution.mean, policy.actor.action_dist.distribution.stddev
    found = []
    with policy.action_net.register_forward_hook(lambda *call: found.append(call[2])):
        distribution = policy.get_distribution(x).distribution
    return found[0], distribution.stddev if isinstance(model.action_space, Box) else 0


def labeled(observations):
    observations = map_inputs(lambda x: x if x.ndim == 4 else x.reshape(len(x), -1), observations)
    labels = map_inputs(lambda x: 1 + np.indices(x.shape).sum(axis=0) % 2, observations)
    return hprofile.LabeledDataset(observations, labels, ["even", "odd"])


def assert_same(agent, model, observations):
    outputs, sigma = own(model, observations)
    np.testing.assert_allclose(agent.outputs(observations), outputs, 1e-4, 1e-5 * float(outputs.abs().max()))
    np.testing.assert_allclose(agent.forward(labeled(observations).observations)[1], sigma, 1e-3)


def saved(model, folder, name="model.zip"):
    model.save(folder / name)
    return folder / name


def rewrite(path, **members):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | members
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def torch_bytes(value, **options):
    torch.save(value, content := io.BytesIO(), **options)
    return content.getvalue()
