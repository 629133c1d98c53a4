"""Tasks of choosing left or right, in which each object shows a side, and we know which of them tell the answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

TRIALS = 20  # in an episode
LANE, SIDE, BACKGROUND = 9, 36, 20  # each object moves in a lane of its own, in a grey square picture
TINY, SMALL, MEDIUM, LARGE = range(4)
_FEATURES, _PIXELS = (1, 2, 4, 16), ((2, 2), (4, 4), (6, 6), (8, 14))  # of each size


class TaskObject(NamedTuple):
    """One object of a task."""

    name: str
    validity: float  # how often it shows the side that pays. At 0.5 it says nothing
    size: int = MEDIUM
    contrast: float = 1.0
    copies: bool = False  # whether it is always exactly as the object before it


NOISE = TaskObject("noise", 0.5)

# The objects with a validity of 1 are the truth. An agent that is right in over three trials of four has to use them.
TASKS = {
    "shortcut": [TaskObject("target", 0.75), TaskObject("shortcut", 1), NOISE],
    "distractor": [TaskObject("cue", 1, SMALL), TaskObject("distractor", 0.5, LARGE), NOISE],
    "tiny": [TaskObject("cue", 1, TINY), TaskObject("distractor", 0.5, LARGE), TaskObject("other", 0.5, LARGE)],
    "redundant": [TaskObject("cue", 1), TaskObject("backup", 1), NOISE],
    "majority": [TaskObject("cue", 1), TaskObject("second", 1), TaskObject("third", 1), NOISE],
    "late": [TaskObject("early", 0.75), TaskObject("late", 1, contrast=0.08), NOISE],
    "impossible": [TaskObject("cue", 1), TaskObject("twin", 0.5), TaskObject("other_twin", 0.5, copies=True)],
}


class Cues(gym.Env):
    """Each step is a trial, which pays 1 for the right side. The objects are features of a vector, or bright boxes."""

    def __init__(self, things: Sequence[Sequence[Any]], pixels: bool) -> None:
        self.things = [TaskObject(*thing) for thing in things]
        self.pixels = pixels
        self.action_space = gym.spaces.Discrete(2)
        width = sum(_FEATURES[thing.size] for thing in self.things)
        picture = gym.spaces.Box(0, 255, (SIDE, SIDE, 1), np.uint8)
        self.observation_space = picture if pixels else gym.spaces.Box(-np.inf, np.inf, (width,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._trials = 0
        return self.new_trial(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = float(action == self.answer)
        self._trials += 1
        return self.new_trial(), reward, self._trials == TRIALS, False, {}

    def new_trial(self) -> np.ndarray:
        """Draw the next `answer`, and return its observation."""
        self.answer, *draws = self.np_random.random(1 + len(self.things)).tolist()
        self.answer = int(self.answer < 0.5)
        is_valid = [draw < thing.validity for draw, thing in zip(draws, self.things, strict=True)]
        return self.showing([self.answer if valid else 1 - self.answer for valid in is_valid])

    def showing(self, sides: Sequence[int]) -> np.ndarray:
        """Draw an observation in which each object shows that side: 0 is left, and 1 is right."""
        draw, looks = self._box if self.pixels else self._features, list[np.ndarray]()
        for thing, side in zip(self.things, sides, strict=True):
            looks.append(looks[-1] if thing.copies else draw(thing, side))
        if not self.pixels:
            return np.concatenate(looks, dtype=np.float32)
        return np.concatenate([*looks, np.full((SIDE - LANE * len(looks), SIDE, 1), BACKGROUND, np.uint8)])

    def _features(self, thing: TaskObject, side: int) -> np.ndarray:
        return thing.contrast * (2 * side - 1) * self.np_random.uniform(0.5, 1.5, _FEATURES[thing.size])

    def _box(self, thing: TaskObject, side: int) -> np.ndarray:
        (height, width), lane = _PIXELS[thing.size], np.full((LANE, SIDE, 1), BACKGROUND, np.uint8)
        x = side * SIDE // 2 + int(self.np_random.random() * min(SIDE // 2 - width + 1, 6))
        lane[:height, x : x + width] = _shade(thing)
        return lane


def _shade(thing: TaskObject) -> int:
    return round(BACKGROUND + thing.contrast * (255 - BACKGROUND))


def environment(task: str, pixels: bool) -> dict[str, Any]:
    """Return a task's entry as under a config's `environments`, with its objects."""
    objects, start = dict[str, Any](), 0
    for lane, thing in enumerate(TASKS[task]):
        features = list(range(start, start := start + _FEATURES[thing.size]))
        box = {"y": [LANE * lane, LANE * (lane + 1)], "colour": [_shade(thing)] * 3}
        objects[thing.name] = box if pixels else features
    options = {"things": [list(thing) for thing in TASKS[task]], "pixels": pixels}
    return {"factory": f"{__name__}:Cues", "options": options, "objects": objects}
