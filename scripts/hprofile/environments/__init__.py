"""Environments as the agent sees them, with a label for each input feature."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import resolve

if TYPE_CHECKING:  # so that Pong's rules can be imported without Gymnasium or OpenCV
    from hprofile.environments.labeled import LabeledEnv
    from hprofile.environments.repaint import Repaint


def make(settings: Environment, repaint: Sequence["Repaint"] = (), staged: bool = False) -> "LabeledEnv":
    """Build an environment with its preprocessing.

    `staged` is for dataset collection alone: it lets a game bring a rare object on screen.
    """
    if not settings.playable:
        raise HProfileError(f"{settings.title} is a ready dataset, so it cannot be played.")
    if isinstance(settings, CustomEnvironment):
        return resolve("hprofile.environments.custom:make")(settings, repaint, staged)
    return ENVIRONMENTS.load(settings.id)(settings, repaint, staged)
