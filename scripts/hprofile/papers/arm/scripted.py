"""The teachers of the arm's tasks. They read the simulator's state, and act by muscles alone.

Neither keeps a plan: an action follows from the present state, wherever someone else has brought the arm. So they can
be imitated.
"""

import functools
from collections.abc import Callable

import numpy as np

from hprofile.papers.arm import choice, driving
from hprofile.papers.arm.model import FINGERTIP
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.reach import Gains, Reach
from hprofile.papers.arm.task import Task

HOVER = 0.04  # the height at which the fingertip travels over things
STRIDE = 0.2  # the farthest that its goal lies from it
OVER = 0.012  # near enough to a spot to go down
GENTLE = 32  # newtons on a button. The arm leans into it on top of this

STEADY = Gains(stiffness=95, damping=32, tone=0.4)  # the stick's top is about half as wide as a button
STICK_UP = (driving.STICK_TIP - driving.PIVOT) / np.linalg.norm(driving.STICK_TIP - driving.PIVOT)
STICK_TOP, SINK = 0.018, 0.011  # the fingertip's height over the stick's tip as they touch, and its aim below that
STEERING, FULL_STICK = 0.25, 0.14  # the stick's radians for a metre still to go, and their limit
SERVO, MOST_TORQUE = 1.0, 0.28  # newton metres for a radian of error in the stick's angle, and their limit
LIGHT_GRIP, GRIP = 6, 70  # newtons on the stick at rest, and for each newton metre
EDGE = (0.45, 0.6)  # the cosines of the slopes between which the top of the stick ends
CENTRING = 0.45  # the part of the grip that draws the fingertip back to the stick's top


def _ramp(value: float, start: float, end: float) -> float:
    """Go linearly from 0 at `start` to 1 at `end`, and stay level beyond them."""
    return min(max((value - start) / (end - start), 0), 1)


def _split(vector: np.ndarray, up: np.ndarray) -> tuple[float, np.ndarray]:
    """Return a vector's height along `up`, and the rest of it."""
    height = vector @ up
    return height, vector - height * up


def _way(rise: float, across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return the fingertip's next move. While it is far too low it mostly rises, or it would be caught under things."""
    way = rise * up - across * (1 - 0.8 * _ramp(rise, 0.02, 0.06))
    return way * min(1, STRIDE / (np.linalg.norm(way) + 1e-9))


def press(task: choice.ChoiceReaction, reach: Reach) -> np.ndarray:
    """Hover over to the target, and push into it."""
    height, across = _split(task.fingertip - task.data.site(task.target).xpos, choice.NORMAL)
    aside = float(np.linalg.norm(across))
    rise = np.clip(2 * (aside - OVER), 0, HOVER) - height
    force = -GENTLE * choice.NORMAL * _ramp(aside, 0.03, 0.02) * _ramp(height, 0.05, 0.02)
    return reach.action(task.fingertip + _way(rise, 2 * across, choice.NORMAL), force)


def park(task: driving.RemoteDriving, reach: Reach) -> np.ndarray:
    """Come down on top of the stick, and lean it by friction until the car will coast into the target."""
    tip = task.data.site("stick").xpos
    gap, contact = _nearest_on_stick(task)
    normal = (contact - tip) / np.linalg.norm(contact - tip)
    uprightness, sideways = _split(normal, STICK_UP)
    on_top = _ramp(uprightness, *EDGE)
    hold = on_top * _ramp(gap, 0.004, 0)

    height, across = _split(task.fingertip - tip - STICK_TOP * STICK_UP, STICK_UP)
    aside = float(np.linalg.norm(across))
    rise = np.clip(0.8 * (aside - OVER), 0, HOVER) - height - SINK * _ramp(aside, 2 * OVER, OVER)
    rise += HOVER * (1 - on_top) * _ramp(gap, 0.01, 0)  # a fingertip that has slid off starts again

    torque = _stick_torque(task)
    force = -(LIGHT_GRIP + GRIP * abs(torque)) * (normal + CENTRING * sideways)
    lever = np.cross(driving.STICK_AXIS, contact - driving.PIVOT)
    force += lever * (torque - force @ lever) / (lever @ lever)
    return reach.action(task.fingertip + (1 - hold) * _way(rise, across, STICK_UP), hold * force)


def _nearest_on_stick(task: driving.RemoteDriving) -> tuple[float, np.ndarray]:
    """Return the gap between the fingertip and the stick, and the stick's point that is nearest to it."""
    finger, stick = (task.model.geom(name).id for name in (f"arm/{FINGERTIP}", "gamepad/stick"))
    points = np.empty(6)
    return mujoco.mj_geomDistance(task.model, task.data, finger, stick, 10, points), points[3:]


def _stick_torque(task: driving.RemoteDriving) -> float:
    """Return the torque that leans the stick by how far short of the target the car would come to rest."""
    car, stick = task.data.joint("car"), task.data.joint("stick")
    speed = driving.TORQUE * driving.WHEEL / driving.AXLE_DAMPING  # for a radian of the stick
    # The car's speed dies away in about 1 s, and the stick's angle in 0.5 s.
    rest = car.qpos + 1.04 * car.qvel + speed * (0.5 * stick.qpos + 0.1 * stick.qvel)
    angle = np.clip(STEERING * (task.data.mocap_pos[0, 1] - rest[0]), -FULL_STICK, FULL_STICK)
    torque = angle + SERVO * (angle - stick.qpos[0])  # its spring has a stiffness of 1
    return np.clip(torque, -MOST_TORQUE, MOST_TORQUE)


def teacher(task: Task) -> Callable[[], np.ndarray]:
    """Make a function that gives the action for the task's present state."""
    if isinstance(task, driving.RemoteDriving):
        return functools.partial(park, task, Reach(task, STEADY))
    assert isinstance(task, choice.ChoiceReaction)
    return functools.partial(press, task, Reach(task, Gains()))
