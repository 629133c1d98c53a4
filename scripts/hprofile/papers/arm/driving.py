"""Remote driving: push a gamepad's stick to park a car in the target."""

import functools
import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hprofile.config.base import validate
from hprofile.papers.arm import settings as config
from hprofile.papers.arm.camera import MOVING, STILL, TRANSLUCENT
from hprofile.papers.arm.model import BOX, arm_spec, compiled, pitched
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.task import Task

STEPS = 200  # 10 s
DELAY = 2  # steps between the two frames of an observation
LANE, ROAD = 2.0, 2.5  # the car drives at this x, within this much of y = 0
AXLES, WHEEL = (-0.12, 0.14), 0.035
AXLE_INERTIA = AXLE_DAMPING = 0.1
TORQUE = 25  # on each axle, for a radian of the stick
CAR, TARGET = (0.115, 0.234, 0.063), (0.3, 0.4, 0.5)  # half-sizes
START_GAP = 1.0  # the least between the car and the target
GAMEPAD, GAMEPAD_SIZE = np.array([0.583, -0.27, 0.719]), (0.042, 0.11, 0.026)
PIVOT, STICK_TIP = np.array([0.556, -0.228, 0.712]), np.array([0.543, -0.228, 0.724])
STICK_AXIS, STICK_RADIUS, STICK_RANGE = (0, -1, 0), 0.014, 0.349
GAMEPAD_PITCH = -0.79
TOUCHES = ("stick", "left", "middle", "right")  # the last three are thirds of the gamepad


@functools.cache
def _model() -> mujoco.MjModel:
    spec = arm_spec()
    _add_gamepad(spec)
    _add_car(spec)
    target = spec.worldbody.add_body(name="target", mocap=True, pos=(LANE, 0, TARGET[2]))
    target.add_geom(name="target", type=BOX, size=TARGET, rgba=(0, 1, 0, 0.4), group=TRANSLUCENT)
    return compiled(spec, ["gamepad/case", "gamepad/stick"], TOUCHES)


def _add_gamepad(spec: mujoco.MjSpec) -> None:
    case = spec.worldbody.add_body(pos=GAMEPAD, quat=pitched(GAMEPAD_PITCH))
    case.add_geom(name="gamepad/case", type=BOX, size=GAMEPAD_SIZE, rgba=(0.6, 0.6, 0.65, 1), group=STILL)
    third = np.array(GAMEPAD_SIZE) / (1, 3, 1)
    for name, side in zip(TOUCHES[1:], (1, 0, -1), strict=True):
        case.add_site(name=name, type=BOX, pos=(0, 2 * side * third[1], 0), size=third)
    stick, tip = spec.worldbody.add_body(pos=PIVOT, gravcomp=1), STICK_TIP - PIVOT  # or its weight would drive
    joint = stick.add_joint(name="stick", axis=STICK_AXIS, range=(-STICK_RANGE, STICK_RANGE), armature=0.1)
    joint.stiffness[0], joint.damping[0] = 1, 0.5
    stick.add_geom(
        name="gamepad/stick",
        type=mujoco.mjtGeom.mjGEOM_CAPSULE,
        fromto=(0, 0, 0, *tip),
        size=(STICK_RADIUS, 0, 0),
        rgba=(0.05, 0.05, 0.05, 1),
        group=MOVING,
    )
    stick.add_site(name="stick", pos=tip, size=(2 * STICK_RADIUS, 0, 0))


def _add_car(spec: mujoco.MjSpec) -> None:
    """Add the car. Its wheels never slip, so the axles' inertia and damping are folded into one sliding joint."""
    car, axles = spec.worldbody.add_body(pos=(LANE, 0, WHEEL + CAR[2])), len(AXLES) / WHEEL**2
    joint = car.add_joint(
        name="car", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 1, 0), range=(-ROAD, ROAD), armature=axles * AXLE_INERTIA
    )
    joint.damping[0] = axles * AXLE_DAMPING
    car.add_geom(name="car", type=BOX, size=CAR, mass=7, rgba=(1, 0, 0, 1), group=MOVING)


class RemoteDriving(Task):
    """A task of parking within ten seconds. Vision is the red channel now, the same 0.1 s ago, and their difference."""

    channels, state_size = 3, len(TOUCHES)

    def __init__(self, render_mode: str | None = None, labels: bool = False, **options: Any) -> None:
        validate(config.ArmOptions, options, "remote driving options")
        super().__init__(config.RemoteDriving(id="", **options), _model(), render_mode, labels)
        self._frames = deque[tuple[np.ndarray, np.ndarray]](maxlen=DELAY + 1)  # red, and geom ids

    def simulate(self, data: mujoco.MjData, action: np.ndarray) -> None:
        data.joint("car").qfrc_applied = len(AXLES) * TORQUE * data.joint("stick").qpos / WHEEL
        super().simulate(data, action)

    def _begin(self) -> None:
        car = target = 0.0
        while abs(car - target) <= START_GAP:
            car, target = self.np_random.uniform(TARGET[1] - ROAD, ROAD - TARGET[1], 2)
        self.data.joint("car").qpos, self.data.mocap_pos[0, 1] = car, target
        self._steps = 0
        self._frames.clear()

    def _offset(self) -> float:
        """Return the distance of the farther axle from the target's centre."""
        centre = float(self.data.joint("car").qpos[0] - self.data.mocap_pos[0, 1])
        return max(abs(centre + axle) for axle in AXLES)

    def _judge(self) -> tuple[float, bool, bool]:
        self._steps += 1
        reach = math.dist(self.fingertip, self.data.site("stick").xpos)
        reward = math.expm1(-3 * reach) + 0.1 * math.expm1(-3 * self._offset()) + self._success()
        return reward, False, self._steps >= STEPS

    def _success(self) -> float:
        return float(self._offset() <= TARGET[1])

    def _state(self) -> ArrayLike:
        return self.data.sensordata / 100

    def _vision(self) -> np.ndarray:
        now = self.camera.look()[0]
        self._frames.append((now, self.camera.geoms))
        before = self._frames[0][0]
        return np.array([now, before, (now.astype(np.int16) - before + 256) >> 1], np.uint8)

    def _vision_labels(self) -> np.ndarray:
        now, before = (self.camera.labels(self._frames[age][1]) for age in (-1, 0))
        # Objects are listed from front to back, so a change belongs to the one that came or went in front.
        return np.array([now, before, np.minimum(now, before)])
