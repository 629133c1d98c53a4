"""Environments as the agent sees them, with a label for each input feature."""

from collections.abc import Sequence

from hprofile.config.environments import Environment
from hprofile.environments.labeled import LabeledEnv
from hprofile.environments.repaint import Repaint
from hprofile.registry import ENVIRONMENTS


def make(settings: Environment, repaint: Sequence[Repaint] = (), staged: bool = False) -> LabeledEnv:
    """Build an environment with its preprocessing.

    `staged` is for dataset collection alone: it lets a game bring a rare object on screen.
    """
    return ENVIRONMENTS.load(settings.id)(settings, repaint, staged)
