"""The agents of a run, and the environment that they play."""

from hprofile.agents.agent import Agent
from hprofile.agents.checkpoints import load_checkpoint
from hprofile.config.environments import Environment, parse_environment
from hprofile.storage.store import Run


def agent_at(run: Run, step: int) -> Agent:
    return load_checkpoint(run.checkpoint(step))


def environment_of(run: Run) -> Environment:
    return parse_environment(run.settings["environment"])
