"""Stable-Baselines3's models, built from our settings."""

import warnings
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv

from hprofile.config import algorithms
from hprofile.errors import HProfileWarning
from hprofile.policies.sb3.extractor import Extractor
from hprofile.registry import ALGORITHMS, NETWORKS
from hprofile.training.replay_buffer import FrameReplayBuffer
from hprofile.user_code import resolve


def _decaying(start: float, end: float, remaining: float) -> Schedule:
    """Return a schedule that is constant until that fraction of the run remains, and then decays linearly to `end`."""
    return lambda left: end + (start - end) * min(left / remaining, 1)


def build_model(settings: algorithms.Algorithm, env: VecEnv, seed: int, device: str) -> BaseAlgorithm:
    """Build an untrained SB3 model with our network and these settings."""
    network = settings.model_dump(include={"network", "input_gain", "precision"})
    arguments = settings.model_dump(
        exclude={"type", "steps", "checkpoints", "schedule", "decay", "mean_init", "n_envs", *network}
    )
    policy_kwargs = {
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
        policy_kwargs |= {"optimizer_class": optimizer, "optimizer_kwargs": {"eps": 1e-5}}
    if isinstance(settings, algorithms.DQN) and is_image_space(env.observation_space):
        arguments["replay_buffer_class"] = FrameReplayBuffer
    if isinstance(settings, algorithms.QRDQN):
        policy_kwargs["n_quantiles"] = arguments.pop("n_quantiles")
    if isinstance(settings, algorithms.OnPolicy) and settings.mean_init:
        policy_kwargs["mean_init"] = settings.mean_init
    own_policy = NETWORKS[settings.network].policy
    policy = resolve(own_policy) if own_policy else "CnnPolicy"  # our extractor replaces the CNN
    algorithm = ALGORITHMS.load(settings.type)
    model = algorithm(policy, env, policy_kwargs=policy_kwargs, seed=seed, device=device, **arguments)
    _fuse_adam(model)
    if settings.precision == "bfloat16" and not has_bfloat16(model.device):
        message = (
            f"this {model.device.type} has no bfloat16 instructions, so `precision: bfloat16` is slower than float32."
        )
        warnings.warn(message, HProfileWarning, stacklevel=2)
    return model


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the hardware computes in bfloat16, which is otherwise emulated."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()  # older torch lacks it
    return any(has for name, has in capabilities.items() if name.endswith("bf16"))


def _fuse_adam(model: BaseAlgorithm) -> None:
    """Make Adam's step one kernel. Passing `optimizer_kwargs` would discard SB3's own ε for each algorithm."""
    optimizer = model.policy.optimizer
    if type(optimizer) is torch.optim.Adam:
        options: dict[str, Any] = optimizer.defaults | {"fused": True}
        model.policy.optimizer = torch.optim.Adam(optimizer.param_groups[0]["params"], **options)
