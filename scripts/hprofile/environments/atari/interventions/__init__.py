"""Interventions on a game's state, and those that suit any game.

An intervention is a function `(settings, trial)`. It returns the `Edit` to make before each frame, or None if it
cannot be made at this moment without changing something else.
"""

from typing import Any, NamedTuple

import numpy as np

from hprofile.config import interventions as config
from hprofile.environments.atari.branching import Edit, EditableGame
from hprofile.environments.atari.stacks import Stack
from hprofile.interventions import Hide, Recolour


class EditContext(NamedTuple):
    """What an intervention is told about the moment at which it is made."""

    stack: Stack  # the control's
    instance: str  # of the hypothesis's region
    dose: Any  # one of the settings' `doses`, or None
    rng: np.random.Generator


def none(settings: config.Intervention, trial: EditContext) -> Edit:
    """Change nothing, but take every step that a real intervention takes. It must reproduce the control."""
    return lambda game, step: None


def write_ram(settings: config.WriteRam, trial: EditContext) -> Edit:
    """Write the given bytes to RAM."""
    return lambda game, step: game.write(settings.values)


def repaint(settings: config.Repaint, trial: EditContext) -> Edit:
    """Hide or recolour the given objects."""

    ablation = Recolour(settings.objects, settings.colour) if settings.colour else Hide(settings.objects)

    def edit(game: EditableGame, step: int) -> None:
        game.on_screen = ablation

    return edit
