"""Stable-Baselines3's models, built from our settings."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from hprofile.config import algorithms
from hprofile.errors import HProfileWarning
from hprofile.policies.sb3.extractor import Extractor
from hprofile.registry import ALGORITHMS
from hprofile.training.features import FromBytes
from hprofile.training.replay import FrameReplayBuffer


class BoundedMeanPolicy(ActorCriticPolicy, FromBytes):  # type: ignore[misc]
    """A Gaussian policy whose mean goes through tanh (Appendix E)."""

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Sequential(self.action_net, nn.Tanh())

    def start_at(self, mean: float) -> None:
        """Set the action means before training. The last layer's weights are so small that its bias decides them."""
        nn.init.constant_(self.action_net.get_parameter("0.bias"), math.atanh(mean))


def _decaying(start: float, end: float, remaining: float) -> Callable[[float], float]:
    """Make a schedule that is constant until that part of the run remains, and then falls linearly to `end`."""
    return lambda left: end + (start - end) * min(left / remaining, 1)


def build_model(settings: algorithms.Algorithm, env: VecEnv, seed: int, device: str) -> BaseAlgorithm:
    """Build an untrained SB3 model with our network and these settings."""
    network = settings.model_dump(include={"network", "input_gain", "precision"})
    arguments = settings.model_dump(
        exclude={"type", "steps", "checkpoints", "schedule", "decay", "mean_init", "n_envs", *network}
    )
    policy = {
        "features_extractor_class": Extractor,
        "features_extractor_kwargs": network,
        "net_arch": [],
    }
    if settings.schedule == "linear":
        for name in arguments.keys() & {"learning_rate", "clip_range"}:
            arguments[name] = _decaying(arguments[name], 0.0, 1.0)
    if settings.decay:
        arguments["learning_rate"] = _decaying(settings.learning_rate, settings.decay.to, settings.decay.remaining)
    if isinstance(settings, algorithms.A2C):
        optimizer = {"rmsprop": RMSpropTFLike, "adam": torch.optim.Adam}[arguments.pop("optimizer")]
        policy |= {"optimizer_class": optimizer, "optimizer_kwargs": {"eps": 1e-5}}
    if isinstance(settings, algorithms.DQN) and is_image_space(env.observation_space):
        arguments["replay_buffer_class"] = FrameReplayBuffer
    if isinstance(settings, algorithms.QRDQN):
        policy["n_quantiles"] = arguments.pop("n_quantiles")
    kind = BoundedMeanPolicy if settings.network == "visuomotor" else "CnnPolicy"  # our extractor replaces the CNN
    model = ALGORITHMS.load(settings.type)(kind, env, policy_kwargs=policy, seed=seed, device=device, **arguments)
    if isinstance(model.policy, BoundedMeanPolicy):
        model.policy.start_at(getattr(settings, "mean_init", 0))
    _speed_up(model)
    if settings.precision == "bfloat16" and not has_bfloat16(model.device):
        message = (
            f"this {model.device.type} has no bfloat16 instructions, so `precision: bfloat16` is slower than float32."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
    return model


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware computes in bfloat16, which is otherwise emulated."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # which older versions of torch lack
    return any(has for name, has in capabilities.items() if name.endswith("bf16"))


def _speed_up(model: BaseAlgorithm) -> None:
    """Put the weights in a faster layout, and Adam's step in one kernel. The arithmetic stays the same."""
    model.policy.to(memory_format=torch.channels_last)
    optimizer = model.policy.optimizer
    if type(optimizer) is torch.optim.Adam:
        options: dict[str, Any] = optimizer.defaults | {"fused": True}
        model.policy.optimizer = torch.optim.Adam(optimizer.param_groups[0]["params"], **options)
