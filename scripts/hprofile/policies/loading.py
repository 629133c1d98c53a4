"""Loading an agent from a file, an address or a live model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from hprofile import hub, shipped
from hprofile.config.imported import is_onnx
from hprofile.errors import HProfileError
from hprofile.importing.discovery import candidates
from hprofile.importing.zips import check_file, description
from hprofile.policies.agent import Agent, AnyAgent
from hprofile.policies.checkpoints import load_checkpoint
from hprofile.policies.functions import FunctionAgent
from hprofile.policies.predictors import PredictAgent
from hprofile.policies.sb3 import zips
from hprofile.policies.sb3.inputs import normalization_of
from hprofile.policies.sb3.training_scores import returns_in_model
from hprofile.policies.sb3.vecnormalize import LastObservations, normalization_for
from hprofile.storage.files import PathLike, read_header


class Predictor(Protocol):
    """Anything with Stable-Baselines3's `predict`."""

    def predict(self, observation: Any, *args: Any, **kwargs: Any) -> Any:
        """Return the actions for a batch of observations, and the next state or None."""


AgentLike = AnyAgent | PathLike | Predictor  # what `load_agent` takes
Statistics = PathLike | Literal[False] | None
Outputs = str | Mapping[str, str] | None


def load_agent(
    source: AgentLike,
    allow_pickle: bool = False,
    vecnormalize: Statistics = None,
    *,
    outputs: Outputs = None,
    inputs: Mapping[str, str] | None = None,
    divide_by_255: bool | None = None,
) -> AnyAgent:
    """Make an agent of a Stable-Baselines3 zip or model, an ONNX file, a checkpoint of hprofile's, or a `predict`.

    Args:
        source: A path, an `hf://owner/repo[@revision][/file]`, or any object with SB3's `predict`. A live model's
            agent follows it as it trains on. `shipped:name` is one of hprofile's own, by default its first seed.
        allow_pickle: Lets a zip's custom classes be unpickled, which can run any code.
        vecnormalize: An SB3 agent's VecNormalize file, or False if it needs none. By default it is looked for beside
            the zip, and used only if nothing shows that it is another's. No code in it is run.
        outputs: What an ONNX file gives, if it does not say: "actions", "logits", "probabilities" or "q_values". Of
            several outputs, name the one to use, as in `{"pi": "logits"}`.
        inputs: What an ONNX file's inputs take, if it does not say: each a key of the observation, or for a state the
            output that holds its next value. A state starts at zero.
        divide_by_255: Whether an ONNX file that takes floats has to get uint8 images divided by 255.

    Returns:
        The agent, whose `outputs` for a batch of the environment's observations are those of the policy.

    Raises:
        HProfileError: If the file is missing or damaged, if it cannot be read without running code in it, or if its
            VecNormalize statistics are missing or not its own.

    Example:
        >>> import numpy as np
        >>> from stable_baselines3 import PPO
        >>> import hprofile
        >>> PPO("MlpPolicy", "CartPole-v1").save("model.zip")
        >>> hprofile.load_agent("model.zip").outputs(np.zeros((1, 4))).shape
        (1, 2)
    """
    path = local_path(source)
    if path and is_onnx(path) and not vecnormalize:
        check_file(path)
        from hprofile.policies.onnx import OnnxAgent  # an extra

        return OnnxAgent(path, outputs, inputs or {}, divide_by_255)
    if outputs or inputs or divide_by_255 is not None:
        raise HProfileError(f"`outputs`, `inputs` and `divide_by_255` are for ONNX files, and {source} is none.")
    if path and _is_zip(path):
        return _load_zip(path, allow_pickle, vecnormalize)
    if not path and hasattr(source, "predict"):
        return _of_model(source, vecnormalize)
    if vecnormalize:
        raise HProfileError("vecnormalize= is for Stable-Baselines3's zips and models.")
    if path:
        return load_checkpoint(path, read_header(path, "checkpoint")["network"] if allow_pickle else None)
    if isinstance(source, Agent | FunctionAgent):
        return source
    raise HProfileError(
        f"cannot make an agent of a {type(source).__name__}. Pass a checkpoint's path, an object with SB3's `predict`,"
        " hprofile.Agent(features, head), or hprofile.Agent.from_function(f, outputs=...)."
    )


def local_path(source: object) -> Path | None:
    """Return the file on this machine that an agent is loaded from, or None if the source is no path or address."""
    if isinstance(source, str) and shipped.is_name(source):
        source = shipped.files(source)[0]
    path = Path(hub.local(os.fspath(source))).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and hub.is_address(source) and path.is_dir():
        path = _only_checkpoint(path, source)
    if path and not path.is_file() and Path(f"{path}.zip").is_file():  # SB3 adds the suffix when it saves
        path = Path(f"{path}.zip")
    return path


def _of_model(model: Any, vecnormalize: Statistics) -> AnyAgent:
    """Look inside a model or a policy of Stable-Baselines3 where that is possible, and else use its `predict`."""
    if not any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__):
        if vecnormalize:
            raise HProfileError("vecnormalize= is for Stable-Baselines3's zips and models.")
        return PredictAgent(model)
    from hprofile.policies.sb3 import policies  # slow to import, and files do without it

    wrapper = model.get_vec_normalize_env() if isinstance(model, policies.BaseAlgorithm) else None
    normalization = normalization_of(wrapper)
    last = LastObservations.of(vars(model), is_on_policy=hasattr(model, "rollout_buffer"))
    if wrapper is None or vecnormalize:
        normalization = normalization_for(f"this {type(model).__name__} model", last, vecnormalize)
    agent: AnyAgent
    try:
        agent = policies.policy_as_agent(getattr(model, "policy", model), normalization)
        if vecnormalize is None and wrapper is None and last.raw is not None and last.were_normalised() is None:
            agent.check_observations = last.check_against
    except policies.OpaquePolicyError:
        if normalization and (wrapper is None or vecnormalize):
            raise
        agent = PredictAgent(model)
    agent.training_returns = returns_in_model(vars(model), "its model")
    return agent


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


def _only_checkpoint(folder: Path, address: object) -> Path:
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


def _load_zip(path: Path, allow_pickle: bool, vecnormalize: Statistics) -> Agent:
    data, weights = description(path), zips.read_weights(path)
    if zips.is_ars(data):  # which kept a linear policy's one layer under another name before sb3-contrib 1.7
        weights = {re.sub(r"^action_net\.(?=[a-z])", "action_net.0.", name): tensor for name, tensor in weights.items()}
    last = LastObservations.of(data, is_on_policy="action_net.weight" in weights)
    normalization = normalization_for(path, last, vecnormalize, path)
    try:
        agent = zips.rebuild(path, data, weights, normalization)
    except zips.NeedsCode:
        if not allow_pickle:
            raise
        from hprofile.policies.sb3 import policies, unpickling

        try:
            agent = policies.policy_as_agent(unpickling.unpickle_policy(path, data, weights), normalization)
        except policies.OpaquePolicyError as error:
            raise HProfileError(f"{error} Or pass the loaded model, which then plays by its `predict`.") from error
    agent.training_returns = returns_in_model(data, "its zip")
    if vecnormalize is None and normalization is None and last.raw is not None and last.were_normalised() is None:
        agent.check_observations = last.check_against
    return agent
