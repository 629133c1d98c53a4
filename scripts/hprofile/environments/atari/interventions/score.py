"""Amidar's displayed score rewritten (Fig. 4). None of these takes a step of its own, and the reward stays true."""

import functools
from collections.abc import Callable

import numpy as np

from hprofile.config import interventions as config
from hprofile.environments.atari.branching import Edit, EditableGame
from hprofile.environments.atari.games.amidar import SCORE
from hprofile.environments.atari.interventions import EditContext


def _draw(rng: np.random.Generator, bounds: tuple[int, int]) -> int:
    return int(rng.integers(*bounds, endpoint=True))


def _showing(score: Callable[[int], int], period: int = 1) -> Edit:
    def edit(game: EditableGame, step: int) -> None:
        if step % period == 0:
            game.write(dict(zip(SCORE, bytes.fromhex(f"{score(step):06d}")[::-1], strict=True)))

    return edit


def intermittent_reset(settings: config.IntermittentReset, trial: EditContext) -> Edit:
    """Set the score to 0 at a random period."""
    return _showing(lambda step: 0, _draw(trial.rng, settings.period))


def random_varying(settings: config.RandomVarying, trial: EditContext) -> Edit:
    """Set the score to a new random value at a random period."""
    period = _draw(trial.rng, settings.period)
    return _showing(functools.cache(lambda step: _draw(trial.rng, settings.score)), period)


def fixed(settings: config.Fixed, trial: EditContext) -> Edit:
    """Hold the score at one random value."""
    score = _draw(trial.rng, settings.score)
    return _showing(lambda step: score)


def decremented(settings: config.Decremented, trial: EditContext) -> Edit:
    """Count the score down by a random amount a step."""
    decrement = _draw(trial.rng, settings.decrement)
    return _showing(lambda step: max(settings.start - decrement * step, 0))
