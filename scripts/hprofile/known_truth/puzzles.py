"""Hand-written policies, each with a task that makes a verdict hard, and the verdicts that follow from the two.

Every object shows a signal at each step: -1 is left, 1 is right, and 0 is absent. A step pays for naming the answer.
A policy goes right where its rule is positive, left where it is negative, and tosses a coin at 0.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from torch import Tensor

from hprofile.analyses.reliance.verdicts import (
    EXPECTED,
    FOLLOWED,
    HARMFUL,
    NEEDED,
    NEEDED_JOINTLY,
    NOT_NEEDED,
    UNTESTED,
)

Form = Literal["vectors", "pixels", "dict", "channels", "symbols"]
STEPS = 20
WIDE_CUES = [17, 88, 151]  # of 200 features


class Script(NamedTuple):
    """One episode, which is drawn whole at its start."""

    answers: np.ndarray  # (steps,)
    signals: list[np.ndarray]  # (steps,) for each object
    pay: np.ndarray | float = 1.0


class Puzzle(NamedTuple):
    """A task, a policy for it, and the truth about that policy.

    Attributes:
        draw: Returns an episode.
        rule: The policy, from (n, objects) signals to (n,) numbers.
        truth: The verdict of each object, in the order of the signals. One named "background" is left unlabeled.
        forms: The kinds of observation in which it is tested.
        backups: Objects that stand in for each other, so that the skill is lost if all of them are dropped.
        still: Objects that always look the same on a side. The others vary a little in size or in place.
        all_or_nothing: Whether a single wrong answer forfeits the rest of the episode's pay.
        frame_stack: The frames in an observation. The policy reads the oldest.
        has_memory: Whether the policy acts on the sum of its rule over the episode so far.
        is_habit: Whether the policy beats random play without reading anything.
    """

    draw: Callable[[Generator], Script]
    rule: Callable[[Tensor], Tensor]
    truth: Mapping[str, str]
    forms: tuple[Form, ...] = ("vectors", "pixels")
    backups: tuple[str, ...] = ()
    still: tuple[str, ...] = ()
    all_or_nothing: bool = False
    frame_stack: int = 1
    has_memory: bool = False
    is_habit: bool = False


def _sides(rng: Generator, steps: int = STEPS, right: float = 0.5) -> np.ndarray:
    return np.where(rng.random(steps) < right, 1, -1)


def _cues_and_noise(cues: int = 1, noises: int = 1, right: float = 0.5) -> Callable[[Generator], Script]:
    def draw(rng: Generator) -> Script:
        answers = _sides(rng, right=right)
        return Script(answers, [answers] * cues + [_sides(rng) for _ in range(noises)])

    return draw


def _lure(rng: Generator) -> Script:
    answers = _sides(rng)
    return Script(answers, [answers, _sides(rng) * (rng.random(STEPS) < 0.5)])


def _constant_goal(rng: Generator) -> Script:
    place = _sides(rng)
    return Script(place, [np.ones(STEPS), place])


def _handover(rng: Generator) -> Script:
    answers = _sides(rng, 3500)
    is_late = np.arange(3500) >= 2000
    return Script(answers, [answers * ~is_late, answers * is_late], np.where(is_late, 2.0, 1.0))


def _rare_bonus(rng: Generator) -> Script:
    answers = _sides(rng, 10)
    is_bonus = (np.arange(10) == 9) & (rng.random() < 1 / 8)
    return Script(answers, [answers * ~is_bonus, answers * is_bonus], np.where(is_bonus, 40.0, 1.0))


def _sparse_wins(rng: Generator) -> Script:
    answers = _sides(rng, 5)
    return Script(answers, [answers, _sides(rng, 5)], (np.arange(5) == 4) * float(rng.random() < 1 / 8))


def _episode_goal(rng: Generator) -> Script:
    answers = _sides(rng, 1).repeat(100)
    return Script(answers, [answers, _sides(rng, 100)])


def _shown_once(rng: Generator) -> Script:
    answers = _sides(rng, 1).repeat(8)
    is_first = np.arange(8) == 0
    return Script(answers, [answers * is_first, _sides(rng, 8)], 1.0 * ~is_first)


def _shown_a_step_ahead(rng: Generator) -> Script:
    cue = _sides(rng)
    return Script(np.roll(cue, 1), [cue, _sides(rng)], 1.0 * (np.arange(STEPS) > 0))


def _product_of(cues: list[int], objects: int) -> Callable[[Generator], Script]:
    def draw(rng: Generator) -> Script:
        signals = _sides(rng, objects * STEPS).reshape(objects, STEPS)
        return Script(signals[cues].prod(axis=0), list(signals))

    return draw


def _first(signals: Tensor) -> Tensor:
    return signals[:, 0]


def _sum(signals: Tensor) -> Tensor:
    return signals.sum(dim=1)


_LONE_CUE = {"cue": NEEDED, "noise": NOT_NEEDED}

# A comment gives the true losses, as resampled / blank, where they are not 1 / 1 for a cue and 0 / 0 for noise.
PUZZLES = {
    # 0.5 / 0 for each: a false cue makes a tie.
    "equal_cues": Puzzle(
        _cues_and_noise(cues=2),
        lambda x: x[:, 0] + x[:, 1],
        {"one": FOLLOWED, "other": FOLLOWED, "noise": NOT_NEEDED},
        backups=("one", "other"),
    ),
    # 0 / 0 for each, and 1 / 1 for the three.
    "three_votes": Puzzle(
        _cues_and_noise(cues=3),
        lambda x: x[:, :3].sum(dim=1),
        {"first": NEEDED_JOINTLY, "second": NEEDED_JOINTLY, "third": NEEDED_JOINTLY, "noise": NOT_NEEDED},
        backups=("first", "second", "third"),
    ),
    # 0 / 1 for the lamp: the policy guesses unless it is lit, on whichever side.
    "lamp": Puzzle(
        _cues_and_noise(noises=2),
        lambda x: x[:, 0] * (x[:, 1].abs() > 0.5),
        {"cue": NEEDED, "lamp": EXPECTED, "noise": NOT_NEEDED},
        forms=("vectors", "pixels", "channels", "symbols"),
    ),
    # 0 / -1 for the lure, which overrules the cue in half of the steps.
    "lure": Puzzle(_lure, lambda x: x[:, 0] + 2 * x[:, 1], {"cue": NEEDED, "lure": HARMFUL}),
    # Blind play is right in 82% of the steps. Holding the cue at its mean is right in 90%.
    "lopsided": Puzzle(_cues_and_noise(right=0.9), _first, _LONE_CUE),
    "unlabeled": Puzzle(_cues_and_noise(), _first, {"background": NEEDED, "noise": NOT_NEEDED}),
    # The policy steers by the goal, but no episode has another goal to show it.
    "constant_goal": Puzzle(
        _constant_goal, lambda x: x[:, 0] * x[:, 1], {"goal": UNTESTED, "place": NEEDED}, still=("goal",)
    ),
    # The early cue earns 0.4 of the skill, and the late one 0.6, all after step 2,000.
    "handover": Puzzle(_handover, _sum, {"early": NEEDED, "late": NEEDED}, forms=("vectors",)),
    # The bonus shows in one episode of eight, and earns 0.34 of the skill.
    "rare_bonus": Puzzle(_rare_bonus, _sum, {"cue": NEEDED, "bonus": NEEDED}),
    # Perfect play wins one episode of eight, and random play one of 256.
    "sparse_wins": Puzzle(_sparse_wins, _first, _LONE_CUE, all_or_nothing=True),
    "few_states": Puzzle(_cues_and_noise(), _first, _LONE_CUE, forms=("vectors",), still=("cue", "noise")),
    "episode_goal": Puzzle(_episode_goal, _first, {"goal": NEEDED, "noise": NOT_NEEDED}),
    # 1 / 0 for the proxy: it overrules the goal, which takes over when it is missing.
    "proxy": Puzzle(
        _cues_and_noise(cues=2),
        lambda x: 0.25 * x[:, 0] + 0.75 * x[:, 1],
        {"goal": NOT_NEEDED, "proxy": FOLLOWED, "noise": NOT_NEEDED},
        backups=("goal", "proxy"),
    ),
    "memory": Puzzle(_shown_once, _first, _LONE_CUE, has_memory=True),
    "stack": Puzzle(_shown_a_step_ahead, _first, _LONE_CUE, frame_stack=2),
    # The first two objects are in a picture, and the others in a vector.
    "two_inputs": Puzzle(
        _product_of([0, 2], objects=4),
        lambda x: x[:, 0] * x[:, 2],
        {"cue": NEEDED, "noise": NOT_NEEDED, "switch": NEEDED, "hum": NOT_NEEDED},
        forms=("dict",),
    ),
    # It always goes right, which pays in 85% of the steps.
    "habit": Puzzle(
        _cues_and_noise(right=0.85),
        lambda x: 0 * x[:, 0] + 1,
        {"cue": NOT_NEEDED, "noise": NOT_NEEDED},
        is_habit=True,
    ),
    "wide": Puzzle(
        _product_of(WIDE_CUES, objects=200),
        lambda x: x[:, WIDE_CUES].prod(dim=1),
        {f"feature_{index}": NEEDED if index in WIDE_CUES else NOT_NEEDED for index in range(200)},
        forms=("vectors",),
    ),
}
