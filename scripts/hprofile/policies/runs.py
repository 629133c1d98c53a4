"""The agents of a run, and the environment that they play."""

from collections.abc import Callable
from dataclasses import dataclass

from hprofile.config.environments import Environment, parse_environment
from hprofile.config.imported import Loading
from hprofile.errors import HProfileError
from hprofile.policies.agent import AnyAgent
from hprofile.policies.checkpoints import load_checkpoint
from hprofile.policies.loading import load_agent
from hprofile.storage.files import PathLike
from hprofile.storage.store import Run
from hprofile.user_code import name_of, reporting_errors_of, resolve


@dataclass(frozen=True)
class LiveRun(Run):
    """An imported run within one process, whose environment and agents need not be known by any name."""

    environment: Environment
    load: Callable[[int], AnyAgent]  # returns the agent at a step


def agent_at(run: Run, step: int) -> AnyAgent:
    """Load the checkpoint that a trained or imported run has at a step."""
    if isinstance(run, LiveRun):
        return run.load(step)
    if run.imported:
        how = Loading(**{key: value for key, value in run.settings.items() if key in Loading.model_fields})
        return import_agent(run.checkpoint(step), how)
    if not run.checkpoint(step).is_file():
        raise run.missing_checkpoint_error(step)
    return load_checkpoint(run.checkpoint(step), run.settings["algorithm"]["network"])


def import_agent(path: PathLike, how: Loading) -> AnyAgent:
    """Load a user's file, by their own loader if they name one. That may return an agent or a model with `predict`."""
    if how.loader is None:
        of_onnx = {"outputs": how.outputs, "inputs": how.inputs, "divide_by_255": how.divide_by_255}
        return load_agent(path, how.allow_pickle, how.vecnormalize, **of_onnx)  # type: ignore[arg-type]
    with reporting_errors_of(f"{name_of(how.loader)}({str(path)!r})"):
        loaded = resolve(how.loader)(str(path))
    if not isinstance(loaded, AnyAgent) and not hasattr(loaded, "predict"):
        raise HProfileError(
            f"{name_of(how.loader)} must return an hprofile.Agent or an object with SB3's `predict`, not a"
            f" {type(loaded).__name__}."
        )
    return load_agent(loaded, vecnormalize=how.vecnormalize)


def environment_of(run: Run) -> Environment:
    """Return the settings of the environment that a run plays."""
    return run.environment if isinstance(run, LiveRun) else parse_environment(run.settings["environment"])
