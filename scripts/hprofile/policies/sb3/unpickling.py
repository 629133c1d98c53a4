"""The policy in an SB3 zip, built by the code that the zip holds or names. Only for files that the user trusts."""

import base64
import pickle
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch

from hprofile.errors import HProfileError
from hprofile.policies.sb3 import spaces


def unpickle_policy(path: Path, data: dict[str, Any], weights: dict[str, torch.Tensor]) -> Any:
    """Build the policy alone. SB3's own `load` would also reseed every random stream, and allocate a replay buffer."""
    try:
        options = {key: value for key, value in _value(data["policy_kwargs"]).items() if key != "device"}
        options |= {"use_sde": True} if data.get("use_sde") else {}
        if isinstance(layers := options.get("net_arch"), list) and layers and isinstance(layers[0], dict):
            options["net_arch"] = layers[0]  # as written before SB3 1.8
        with torch.random.fork_rng(devices=[]):
            observations, actions = _space(data["observation_space"]), _space(data["action_space"])
            policy = _value(data["policy_class"])(observations, actions, lambda _: 0.0, **options)
        # Before SB3 1.7, the shared extractor had one name.
        shared = {name: tensor for name, tensor in weights.items() if name.startswith("features_extractor.")}
        aliases = {f"{side}_{name}": tensor for name, tensor in shared.items() for side in ("pi", "vf")}
        policy.load_state_dict(aliases | weights if hasattr(policy, "pi_features_extractor") else weights)
    except Exception as error:  # the file's code can raise anything
        raise HProfileError(
            f"cannot build the policy in {path} ({type(error).__name__}: {error}). The modules that define it must be"
            " importable here. Otherwise load the model with the SB3 that saved it, and pass that."
        ) from error
    return policy


def _value(field: Any) -> Any:
    return pickle.loads(base64.b64decode(field[":serialized:"])) if ":serialized:" in field else field


def _space(field: dict[str, Any]) -> gym.Space:
    if "'gym." not in field[":type:"]:
        return _value(field)
    found = [(name, space.rebuilt()) for name, space in spaces.of_description(field).items()]  # without the old gym
    return found[0][1] if found[0][0] is None else gym.spaces.Dict(found)
