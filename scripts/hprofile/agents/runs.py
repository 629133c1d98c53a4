"""The agents of a run, and the environment that they play."""

from pathlib import Path
from typing import Any

from hprofile.agents.agent import Agent
from hprofile.agents.checkpoints import load_checkpoint
from hprofile.agents.loading import load_agent
from hprofile.config.environments import Environment, parse_environment
from hprofile.config.user_code import blaming, function_of, name_of
from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike
from hprofile.storage.store import Run


def agent_at(run: Run, step: int) -> Agent:
    if run.imported:
        return import_agent(run.checkpoint(step), run.settings["loader"], run.settings["allow_pickle"])
    return load_checkpoint(run.checkpoint(step))


def import_agent(path: PathLike, loader: Any = None, allow_pickle: bool = False) -> Agent:
    """`loader` names the user's function, which gives an `Agent` or an SB3 model."""
    if loader is None:
        return load_agent(Path(path), allow_pickle=allow_pickle)
    with blaming(f"{name_of(loader)}({str(path)!r})"):
        loaded = function_of(loader)(str(path))
    if not isinstance(loaded, Agent) and not hasattr(loaded, "policy"):
        raise HProfileError(
            f"{name_of(loader)} must return hprofile.Agent(features, head) or an SB3 model, not a"
            f" {type(loaded).__name__}."
        )
    return load_agent(loaded)


def environment_of(run: Run) -> Environment:
    return parse_environment(run.settings["environment"])
