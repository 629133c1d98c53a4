"""Choice reaction: press the button of the colour that the screen shows."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hprofile.config.base import validate
from hprofile.papers.arm import settings as config
from hprofile.papers.arm.camera import STILL
from hprofile.papers.arm.model import BOX, SHOULDER, arm_spec, compiled, pitched
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.task import Task

TRIALS, TRIAL_STEPS = 10, 80
FORCE = (25, 50)  # newtons
HIT_REWARD = 8
SHIFT = 0.1  # of the moving buttons
PITCH = -0.79
NORMAL = np.array([math.sin(PITCH), 0, math.cos(PITCH)])  # of the buttons' faces
_UPHILL, _LEFT = np.array([math.cos(PITCH), 0, -math.sin(PITCH)]), np.array([0, 1, 0])
# Each button's place from the shoulder, and its colour.
BUTTONS = {
    "red": ((0.41, -0.07, -0.15), (0.8, 0.1, 0.1)),
    "green": ((0.41, 0.07, -0.15), (0.1, 0.8, 0.1)),
    "blue": ((0.5, -0.07, -0.05), (0.1, 0.1, 0.8)),
    "yellow": ((0.5, 0.07, -0.05), (0.8, 0.8, 0.1)),
}


@functools.cache
def _model() -> mujoco.MjModel:
    spec = arm_spec()
    spec.worldbody.add_geom(name="screen", type=BOX, pos=(0.8, 0, 1.2), size=(0.005, 0.3, 0.3), group=STILL)
    for name, (place, colour) in BUTTONS.items():
        body = spec.worldbody.add_body(name=name, mocap=True, pos=SHOULDER + place, quat=pitched(PITCH))
        body.add_geom(name=f"buttons/{name}", type=BOX, size=(0.025, 0.025, 0.01), rgba=(*colour, 1), group=STILL)
        body.add_site(name=name, type=BOX, pos=(0, 0, 0.01), size=(0.02, 0.02, 0.01))
    return compiled(spec, [f"buttons/{name}" for name in BUTTONS], BUTTONS)


class ChoiceReaction(Task):
    """A task of ten trials, each of which ends with 25–50 N on the right button, or after 4 s.

    Vision is red, green, blue and depth.
    """

    channels, state_size = 4, 1

    def __init__(self, render_mode: str | None = None, labels: bool = False, **options: Any) -> None:
        self.options = validate(config.ChoiceOptions, options, "choice reaction options")
        super().__init__(config.ChoiceReaction(id="", **options), _model(), render_mode, labels)

    def _begin(self) -> None:
        if self.options.moving:
            angle = self.np_random.uniform(0, 2 * math.pi)
            self.data.mocap_pos += SHIFT * (math.cos(angle) * _UPHILL + math.sin(angle) * _LEFT)
        self.trial, self.hits, self.target = 0, 0, ""
        self._distances: list[float] = []  # from the fingertip to the target, at each step
        self._choose()

    def _choose(self) -> None:
        others = [name for name in BUTTONS if name != self.target]
        self.target, self._steps = others[self.np_random.integers(len(others))], 0
        self.camera.paint("screen", BUTTONS[self.target][1])

    def _judge(self) -> tuple[float, bool, bool]:
        self._steps += 1
        hit = bool(FORCE[0] <= self.data.sensor(self.target).data[0] <= FORCE[1])
        distance = math.dist(self.fingertip, self.data.site(self.target).xpos)
        self._distances.append(distance)
        if hit or self._steps == TRIAL_STEPS:
            self.trial, self.hits = self.trial + 1, self.hits + hit
            self._choose()
        decay = self.options.reach_decay
        return HIT_REWARD if hit else math.expm1(-decay * distance) / decay, self.trial >= TRIALS, False

    def _info(self) -> dict[str, Any]:
        return super()._info() | ({"distance": sum(self._distances) / len(self._distances)} if self._distances else {})

    def _success(self) -> float:
        return self.hits / TRIALS

    def _state(self) -> ArrayLike:
        return [2 * self.trial / TRIALS - 1]

    def _vision(self) -> np.ndarray:
        return self.camera.look()

    def _vision_labels(self) -> np.ndarray:
        return np.stack([self.camera.labels(self.camera.geoms)] * self.channels)
