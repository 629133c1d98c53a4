"""Stable-Baselines3's models, built from our settings."""

from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common import torch_layers, utils
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecEnv

from hprofile.agents import networks
from hprofile.agents.replay import FrameReplayBuffer
from hprofile.config import algorithms
from hprofile.registry import ALGORITHMS


class Extractor(torch_layers.BaseFeaturesExtractor):
    """One of our networks, in the form that SB3 takes."""

    def __init__(self, space: gym.spaces.Box, network: str, input_gain: float) -> None:
        layers = networks.build(network, space.shape, input_gain)
        with torch.no_grad():
            super().__init__(space, layers(torch.zeros(1, *space.shape)).shape[1])
        self.layers = layers

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layers(x)


def build_model(settings: algorithms.Algorithm, env: VecEnv, seed: int, device: str) -> BaseAlgorithm:
    network = settings.model_dump(include={"network", "input_gain"})
    arguments = settings.model_dump(exclude={"type", "steps", "checkpoints", "schedule", "n_envs", *network})
    policy = {
        "features_extractor_class": Extractor,
        "features_extractor_kwargs": network,
        "net_arch": [],
    }
    if settings.schedule == "linear":
        for name in arguments.keys() & {"learning_rate", "clip_range"}:
            arguments[name] = utils.LinearSchedule(arguments[name], 0.0, 1.0)
    if isinstance(settings, algorithms.A2C):
        optimizer = {"rmsprop": RMSpropTFLike, "adam": torch.optim.Adam}[arguments.pop("optimizer")]
        policy |= {"optimizer_class": optimizer, "optimizer_kwargs": {"eps": 1e-5}}
    if isinstance(settings, algorithms.DQN):
        arguments["replay_buffer_class"] = FrameReplayBuffer
    if isinstance(settings, algorithms.QRDQN):
        policy["n_quantiles"] = arguments.pop("n_quantiles")
    model = ALGORITHMS.load(settings.type)(
        "CnnPolicy", env, policy_kwargs=policy, seed=seed, device=device, **arguments
    )
    _speed_up(model)
    return model


def _speed_up(model: BaseAlgorithm) -> None:
    """The same arithmetic in a faster layout, and Adam's step in one kernel."""
    model.policy.to(memory_format=torch.channels_last)
    optimizer = model.policy.optimizer
    if type(optimizer) is torch.optim.Adam:
        options: dict[str, Any] = optimizer.defaults | {"fused": True}
        model.policy.optimizer = torch.optim.Adam(optimizer.param_groups[0]["params"], **options)
