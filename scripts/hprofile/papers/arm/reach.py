"""From a goal for the fingertip to the muscles' action, by the simulator's own model of the arm."""

import copy
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from hprofile.papers.arm.model import FINGERTIP_SITE
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.task import Task

POSTURE = np.array([0.3, 1.2, 0.5, 1.5, 0.5])  # the joint angles to stay near, of the many that reach a point
FORESIGHT = 0.7  # how much of the muscles' own damping to cancel
THRIFT = 0.3  # the weight of the excitations against the error in torque


class Gains(NamedTuple):
    """Each joint's stiffness and damping, for a unit of inertia, and the excitation that the muscles stay near."""

    stiffness: float = 90
    damping: float = 18
    tone: float = 0


class Reach:
    """A controller that finds joint angles, then the torques that pull there, and then the muscles that give them."""

    def __init__(self, task: Task, gains: Gains) -> None:
        self.task = task
        self.model = task.model
        self._gains = gains
        self._scratch = copy.copy(task.data)
        # How every joint moves with the five free ones.
        self._coupling = np.eye(self.model.nv)[:, task.joints]
        self._coupling[self.model.eq_obj1id] = self.model.eq_data[:, 1:2] * self._coupling[self.model.eq_obj2id]

    def action(self, goal: np.ndarray, force: np.ndarray) -> np.ndarray:
        """Return the action that pulls the fingertip to `goal`, and makes it push with `force`."""
        data, joints, coupling = self.task.data, self.task.joints, self._coupling
        error = self._angles_at(goal) - data.qpos[joints]
        acceleration = self._gains.stiffness * error - self._gains.damping * data.qvel[joints]
        inertial = np.empty(self.model.nv)
        mujoco.mj_mulM(self.model, data, inertial, coupling @ acceleration)
        torque = (inertial + data.qfrc_bias - data.qfrc_passive) @ coupling + force @ self._jacobian(data)
        return np.clip(self._excitations(torque) - data.act, -1, 1)

    def _jacobian(self, data: mujoco.MjData) -> np.ndarray:
        jacobian = np.empty((3, self.model.nv))
        mujoco.mj_jacSite(self.model, data, jacobian, None, self.model.site(FINGERTIP_SITE).id)
        return jacobian @ self._coupling

    def _angles_at(self, goal: np.ndarray) -> np.ndarray:
        data, angles = self._scratch, POSTURE
        low, high = self.model.jnt_range[self.task.joints].T
        for _ in range(5):
            data.qpos[:] = self._coupling @ angles
            mujoco.mj_kinematics(self.model, data)
            mujoco.mj_comPos(self.model, data)
            jacobian, drift = self._jacobian(data), 0.3 * (POSTURE - angles)
            miss = goal - data.site(FINGERTIP_SITE).xpos - jacobian @ drift
            change = drift + jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(3), miss)
            angles = np.clip(angles + np.clip(change, -0.3, 0.3), low, high)
        return angles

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
        effects = np.vstack([(full - passive).T, THRIFT * np.eye(self.model.nu)])
        wanted = np.concatenate([torque - passive.sum(axis=0), np.full(self.model.nu, THRIFT * self._gains.tone)])
        return lsq_linear(effects, wanted, (0, 1), "bvls").x
