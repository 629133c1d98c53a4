"""Loading an agent from a file, an address or a live Stable-Baselines3 model."""

import os
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Union

from hprofile import hub, shipped
from hprofile.errors import HProfileError, HProfileWarning
from hprofile.importing.discovery import candidates
from hprofile.importing.zips import check_file, description
from hprofile.policies.agent import Agent
from hprofile.policies.checkpoints import load_checkpoint
from hprofile.policies.copies import uncompiled
from hprofile.policies.sb3 import vecnormalize as statistics
from hprofile.policies.sb3 import zips
from hprofile.storage.files import PathLike, read_header

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# What `load_agent` takes: an agent, a path or an address, or a live Stable-Baselines3 model.
AgentLike = Union[Agent, PathLike, "BaseAlgorithm"]
Statistics = PathLike | Literal[False] | None


def load_agent(source: AgentLike, allow_pickle: bool = False, vecnormalize: Statistics = None) -> Agent:
    """Make an `Agent` of a Stable-Baselines3 zip or live model, or of a checkpoint that hprofile has trained.

    Args:
        source: A path, an `hf://owner/repo[@revision][/file]`, or a live model, whose agent follows it as it
            trains on. `shipped:name` is one of the agents that come with hprofile, by default its first seed.
        allow_pickle: Lets a zip's custom classes and its VecNormalize file be unpickled, which can run any code.
        vecnormalize: A zip's VecNormalize file, or False if it needs none. By default it is looked for beside the zip.

    Returns:
        The agent, whose `outputs` for a batch of the environment's observations are those of the policy.

    Raises:
        HProfileError: If the file is missing or damaged, or cannot be read without running code in it.

    Example:
        >>> import numpy as np
        >>> from stable_baselines3 import PPO
        >>> import hprofile
        >>> PPO("MlpPolicy", "CartPole-v1").save("model.zip")
        >>> hprofile.load_agent("model.zip").outputs(np.zeros((1, 4))).shape
        (1, 2)
    """
    if isinstance(source, str) and shipped.is_name(source):
        source = shipped.files(source)[0]
    path = Path(hub.local(os.fspath(source))).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and hub.is_address(source) and path.is_dir():
        path = _only_checkpoint(path, source)
    if path and not path.is_file() and Path(f"{path}.zip").is_file():  # SB3 adds the suffix when it saves
        path = Path(f"{path}.zip")
    if path and _is_zip(path):
        return _load_zip(path, allow_pickle, vecnormalize)
    if vecnormalize:
        raise HProfileError("vecnormalize= is for SB3 zips. A live model brings its own, with its environment.")
    if path:
        return load_checkpoint(path, read_header(path, "checkpoint")["network"] if allow_pickle else None)
    if isinstance(source, Agent):
        return source

    from hprofile.policies.sb3 import policies  # slow to import, and files do without it

    if not isinstance(source, policies.BaseAlgorithm):
        raise HProfileError(
            f"cannot make an agent of a {type(source).__name__}. Pass a checkpoint's path, an SB3 model,"
            " or hprofile.Agent(features, head)."
        )
    on_policy = hasattr(uncompiled(source.policy), "mlp_extractor")
    lost = on_policy and source._last_original_obs is not None and source.get_vec_normalize_env() is None
    if lost and vecnormalize is None:
        statistics.warn_of_missing(f"this {type(source).__name__} model")
    return policies.as_agent(source)


def environment_in(checkpoint: AgentLike | None, trusted: bool) -> dict[str, Any]:
    """Read from one of hprofile's own checkpoints the settings of the environment that it plays."""
    checkpoint = (
        shipped.files(checkpoint)[0] if isinstance(checkpoint, str) and shipped.is_name(checkpoint) else checkpoint
    )
    if not (isinstance(checkpoint, str | os.PathLike) and Path(checkpoint).suffix == ".safetensors"):
        raise HProfileError("only a checkpoint of hprofile's own says what it plays. Name the environment (--env).")
    environment = read_header(checkpoint, "checkpoint")["settings"]["environment"]
    # A file must not be able to name code to import.
    if not trusted and _names_code(environment):
        raise HProfileError(
            f"{checkpoint} names code to import for its environment. If you trust the file, allow that with"
            " --allow-pickle. Or name the environment (--env)."
        )
    return environment


def _names_code(settings: object) -> bool:
    """Return whether any text in some settings, however deep, could be a `module:name`."""
    if isinstance(settings, dict):
        return _names_code([*settings, *settings.values()])
    return any(map(_names_code, settings)) if isinstance(settings, list) else ":" in str(settings)


def _only_checkpoint(folder: Path, address: AgentLike) -> Path:
    first, *others = (found.path for found in candidates(str(folder), own_loader=False))
    if others:
        raise HProfileError(f"{address} holds several checkpoints. Name one, as in {address}/{first.name}.")
    return first


def _is_zip(path: Path) -> bool:
    check_file(path)
    if path.suffix.lower() in (".pt", ".pth", ".cleanrl_model"):
        raise HProfileError(
            f"{path} holds torch weights, which do not say what network they are for. Load them into it, and pass"
            " hprofile.Agent(features, head); in a config, give a `loader` that does so."
        )
    with path.open("rb") as file:
        return path.suffix.lower() == ".zip" or file.read(4) == b"PK\x03\x04"


def _load_zip(path: Path, allow_pickle: bool, file: Statistics) -> Agent:
    data, weights = description(path), zips.read_weights(path)
    steps = data.get("num_timesteps")
    if zips.is_ars(data):  # which kept a linear policy's one layer under another name before sb3-contrib 1.7
        weights = {re.sub(r"^action_net\.(?=[a-z])", "action_net.0.", name): tensor for name, tensor in weights.items()}
    if file is None:
        file = statistics.beside(path, steps)
        if steps and "action_net.weight" in weights:  # off-policy algorithms fill the field below in any case
            wrapped = bool(data.get("_last_original_obs"))
            if wrapped and not file:
                statistics.warn_of_missing(path)
            elif file and allow_pickle and not wrapped:
                message = f"{path} shows no sign of VecNormalize. If {file} is not its own, pass vecnormalize=False."
                warnings.warn(message, HProfileWarning, stacklevel=3)
    if file and not allow_pickle:
        raise HProfileError(
            f"{path} needs the VecNormalize statistics in {file}, which is a pickle. If you trust that file, use"
            " load_agent(path, allow_pickle=True), --allow-pickle, or `allow_pickle: true` in a config. Or pass the"
            " live model with its environment. If the agent was trained without them, pass vecnormalize=False."
        )
    normalization = statistics.read(Path(file), path, steps) if file else None
    try:
        return zips.rebuild(path, data, weights, normalization)
    except zips.NeedsCode:
        if not allow_pickle:
            raise

    from hprofile.policies.sb3 import policies, unpickling

    return policies.policy_as_agent(unpickling.unpickle_policy(path, data, weights), normalization)
