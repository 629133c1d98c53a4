"""`load_agent`."""

import os
from pathlib import Path
from typing import Any

from hprofile.agents.agent import Agent
from hprofile.agents.checkpoints import load_checkpoint
from hprofile.errors import HProfileError


def load_agent(source: Any) -> Agent:
    """An `Agent` from the path of an hprofile checkpoint, or from a live A2C, PPO, DQN or QR-DQN model."""
    if isinstance(source, Agent):
        return source
    if isinstance(source, str | os.PathLike):
        if Path(source).suffix == ".zip":
            raise HProfileError(f"{source} looks like an SB3 file. Load it with SB3, and pass the model.")
        return load_checkpoint(source)

    from hprofile.agents import policies  # slow to import, and checkpoints do without it

    if not isinstance(source, policies.BaseAlgorithm):
        raise HProfileError(
            f"cannot make an agent of a {type(source).__name__}. Give a checkpoint's path, an SB3 model,"
            " or hprofile.Agent(features, head)."
        )
    return policies.as_agent(source)
