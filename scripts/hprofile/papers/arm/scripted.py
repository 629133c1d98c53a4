"""Controllers that show that each task can be solved. They read the simulator's state, and act by muscles alone."""

import copy
from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import lsq_linear

from hprofile.papers.arm import choice, driving
from hprofile.papers.arm.model import FINGERTIP_SITE
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.task import Task

POSTURE = np.array([0.3, 1.2, 0.5, 1.5, 0.5])  # the joint angles to stay near, of the many that reach a point
STIFFNESS, DAMPING = 90, 18  # of each joint, for a unit of inertia
FORESIGHT = 0.7  # how much of the muscles' own damping to cancel
START = np.array([0.35, -0.2, 0.95])  # in front of everything
HOVER = 0.05  # the height at which the fingertip travels over things
PACE, SLACK = 0.02, 0.04  # the lead moves this far in a step, and slows while the fingertip is that far behind
NEAR = 0.015  # to the spot, to start pushing
OVER, LOW_HOVER, STRIDE = 0.012, 0.04, 0.2  # for `correct`: near enough to go down, its HOVER, and its farthest goal
GENTLE = 32  # newtons; `correct` leans into the button on top of this


def _ramp(value: float, start: float, end: float) -> float:
    """Go linearly from 0 at `start` to 1 at `end`, and stay level beyond them."""
    return min(max((value - start) / (end - start), 0), 1)


class Reach:
    """A controller that finds joint angles, then the torques that pull there, and then the muscles that give them."""

    def __init__(self, task: Task) -> None:
        self.task, self.model, self._scratch = task, task.model, copy.copy(task.data)
        self._angles, self._lead = POSTURE.copy(), START.copy()  # the fingertip follows the lead
        # How every joint moves with the five free ones.
        self._coupling = np.eye(self.model.nv)[:, task.joints]
        self._coupling[self.model.eq_obj1id] = self.model.eq_data[:, 1:2] * self._coupling[self.model.eq_obj2id]

    def approach(self, spot: np.ndarray, up: np.ndarray, force: np.ndarray) -> np.ndarray:
        """Return the action that brings the fingertip down on `spot` along `up`, and there pushes with `force`."""
        away = self._lead - spot
        aside = np.linalg.norm(away - (away @ up) * up)
        way = spot + min(HOVER, 3 * aside) * up - self._lead
        pace = PACE if np.linalg.norm(self.task.fingertip - self._lead) < SLACK else PACE / 10
        self._lead += way * min(0.6, pace / (np.linalg.norm(way) + 1e-9))
        return self._action(self._lead, force * (np.linalg.norm(self.task.fingertip - spot) < NEAR))

    def correct(self, spot: np.ndarray, up: np.ndarray, force: np.ndarray) -> np.ndarray:
        """Do as `approach` does, but from the present state alone, wherever someone else has brought the arm."""
        away = self.task.fingertip - spot
        height = away @ up
        across = away - height * up
        aside = float(np.linalg.norm(across))
        rise = np.clip(2 * (aside - OVER), 0, LOW_HOVER) - height
        # While it is far too low, the fingertip mostly rises. Going across would catch it under a button.
        way = rise * up - 2 * across * (1 - 0.8 * _ramp(rise, 0.02, 0.06))
        goal = self.task.fingertip + way * min(1, STRIDE / (np.linalg.norm(way) + 1e-9))
        self._angles = POSTURE.copy()
        return self._action(goal, force * _ramp(aside, 0.03, 0.02) * _ramp(height, 0.05, 0.02))

    def _action(self, goal: np.ndarray, force: np.ndarray) -> np.ndarray:
        data, joints, coupling = self.task.data, self.task.joints, self._coupling
        acceleration = STIFFNESS * (self._angles_at(goal) - data.qpos[joints]) - DAMPING * data.qvel[joints]
        inertial = np.empty(self.model.nv)
        mujoco.mj_mulM(self.model, data, inertial, coupling @ acceleration)
        torque = (inertial + data.qfrc_bias - data.qfrc_passive) @ coupling + force @ self._jacobian(data)
        return np.clip(self._excitations(torque) - data.act, -1, 1)

    def _jacobian(self, data: mujoco.MjData) -> np.ndarray:
        jacobian = np.empty((3, self.model.nv))
        mujoco.mj_jacSite(self.model, data, jacobian, None, self.model.site(FINGERTIP_SITE).id)
        return jacobian @ self._coupling

    def _angles_at(self, goal: np.ndarray) -> np.ndarray:
        data, (low, high) = self._scratch, self.model.jnt_range[self.task.joints].T
        for _ in range(5):
            data.qpos[:] = self._coupling @ self._angles
            mujoco.mj_kinematics(self.model, data)
            mujoco.mj_comPos(self.model, data)
            jacobian, drift = self._jacobian(data), 0.3 * (POSTURE - self._angles)
            miss = goal - data.site(FINGERTIP_SITE).xpos - jacobian @ drift
            change = drift + jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(3), miss)
            self._angles = np.clip(self._angles + np.clip(change, -0.3, 0.3), low, high)
        return self._angles

    def _excitations(self, torque: np.ndarray) -> np.ndarray:
        """Find the excitations by bounded least squares, since a muscle's torque is linear in its activation."""
        data = self._scratch
        data.qpos[:], data.qvel[:] = self.task.data.qpos, FORESIGHT * self.task.data.qvel
        mujoco.mj_fwdPosition(self.model, data)
        mujoco.mj_fwdVelocity(self.model, data)
        moments = np.empty((self.model.nu, self.model.nv))
        mujoco.mju_sparse2dense(
            moments, data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind
        )
        torques = []
        for data.act[:] in (0, 1):
            mujoco.mj_fwdActuation(self.model, data)
            torques.append(data.actuator_force[:, None] * moments @ self._coupling)  # (muscle, joint)
        passive, full = torques
        gains = np.vstack([(full - passive).T, 0.3 * np.eye(self.model.nu)])
        return lsq_linear(gains, np.pad(torque - passive.sum(axis=0), (0, self.model.nu)), (0, 1), "bvls").x


def press(task: choice.ChoiceReaction, reach: Reach) -> np.ndarray:
    """Hover over to the target, and push into it."""
    return reach.approach(task.data.site(task.target).xpos, choice.NORMAL, -np.mean(choice.FORCE) * choice.NORMAL)


def teacher(task: choice.ChoiceReaction) -> Callable[[], np.ndarray]:
    """Make a function that gives the action for the task's present state. It keeps no plan, so it can be imitated."""
    reach = Reach(task)
    return lambda: reach.correct(task.data.site(task.target).xpos, choice.NORMAL, -GENTLE * choice.NORMAL)


def park(task: driving.RemoteDriving, reach: Reach) -> np.ndarray:
    """Push the stick from one side until the car will coast into the target."""
    data, speed = task.data, driving.TORQUE * driving.WHEEL / driving.AXLE_DAMPING  # for a radian of the stick
    car, stick = data.joint("car"), data.joint("stick")
    # The car's speed dies away in about 1 s, and the stick's angle in 0.5 s.
    short = data.mocap_pos[0, 1] - (car.qpos + 1.04 * car.qvel + speed * (0.5 * stick.qpos + 0.1 * stick.qvel))[0]
    tip, up = data.site("stick").xpos, driving.STICK_TIP - driving.PIVOT
    up = up / np.linalg.norm(up)
    push = np.sign(short) * np.cross((0, -1, 0), up)
    if abs(short) < 0.15:
        return reach.approach(tip + 0.04 * up, up, np.zeros(3))
    return reach.approach(tip - 0.018 * push + 0.004 * up, up, min(12, 12 * abs(short)) * push)


def actions(task: choice.ChoiceReaction | driving.RemoteDriving) -> Iterator[np.ndarray]:
    """Yield the actions of one episode of either task, after its reset. Step the task with each before the next."""
    reach = Reach(task)
    while True:
        yield park(task, reach) if isinstance(task, driving.RemoteDriving) else press(task, reach)
