"""What both tasks share: muscle control at 20 Hz, proprioception, and the labels of an observation."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from hprofile.errors import HProfileError, HProfileWarning, unknown
from hprofile.papers.arm.camera import HEIGHT, WIDTH, Camera
from hprofile.papers.arm.model import FINGERTIP_SITE, unlogged
from hprofile.papers.arm.physics import mujoco
from hprofile.papers.arm.settings import JOINTS, MUSCLES, PROPRIOCEPTION, ArmTask

SUBSTEPS = 25  # of 2 ms
EFFORT = 1e-4  # the cost of each squared excitation
_LARGEST = np.finfo(np.float32).max

Observation = dict[str, np.ndarray]


class Task(gym.Env):
    """An action is how far each muscle's excitation lies above its activation.

    With `labels=True`, `info["labels"]` is shaped like the observation, and i + 1 is `objects[i]`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    channels: int
    state_size: int

    def __init__(self, settings: ArmTask, model: mujoco.MjModel, render_mode: str | None, labels: bool) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise HProfileError(unknown("render_mode", render_mode, self.metadata["render_modes"]))
        self.objects, self.render_mode, self._wants_labels = settings.objects, render_mode, labels
        self._units = (5, 100) if settings.scale_rates else (1, 1)  # of velocity and acceleration
        self._repeat = settings.action_repeat
        self.model = copy.copy(model)
        self.data = mujoco.MjData(self.model)
        self.camera = Camera(self.model, self.data, settings.seen)
        self.action_space = gym.spaces.Box(-1, 1, (len(MUSCLES),), np.float32)
        self.observation_space = gym.spaces.Dict(
            vision=gym.spaces.Box(0, 255, (self.channels, HEIGHT, WIDTH), np.uint8),
            proprioception=gym.spaces.Box(-_LARGEST, _LARGEST, (len(PROPRIOCEPTION),), np.float32),
            state=gym.spaces.Box(-_LARGEST, _LARGEST, (self.state_size,), np.float32),
        )
        # Every joint has one degree of freedom, so its id is also its place in qpos and qvel.
        self.joints = np.array([model.joint(name).id for name in JOINTS.values()])
        self._low, self._high = model.jnt_range[self.joints].T
        self.fingertip = self.data.site(FINGERTIP_SITE).xpos  # a view that MuJoCo keeps up to date

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        model, data = self.model, self.data
        mujoco.mj_resetData(model, data)
        angles, data.qvel[self.joints] = self.np_random.uniform(-0.05, 0.05, (2, len(JOINTS)))
        data.qpos[self.joints] = np.clip(angles, self._low, self._high)
        for values in (data.qpos, data.qvel):  # the shoulder girdle follows in proportion
            values[model.eq_obj1id] = model.eq_data[:, 1] * values[model.eq_obj2id]
        data.act[:] = data.ctrl[:] = self.np_random.uniform(0, 1, len(MUSCLES))
        self._begin()
        mujoco.mj_forward(model, data)
        self.camera.settle()
        return self._observe(), self._info()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, float)
        if action.shape != (len(MUSCLES),) or not np.isfinite(action).all():
            raise HProfileError(f"the arm's action is {len(MUSCLES)} finite numbers, one a muscle, not {action}.")
        total = 0.0
        for _ in range(self._repeat):
            reward, terminated, truncated = self._advance(action)
            total += reward
            if terminated or truncated:
                break
        return self._observe(), total, terminated, truncated, self._info()

    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        self.simulate(self.data, action)
        reward, terminated, truncated = self._judge()
        if self.data.warning.number.any():  # MuJoCo has put everything back at the origin
            warnings.warn("the arm's physics diverged, so this episode is cut short.", HProfileWarning, stacklevel=3)
            truncated = True
        return float(reward - EFFORT * self.data.ctrl @ self.data.ctrl), terminated, truncated

    def simulate(self, data: mujoco.MjData, action: np.ndarray) -> None:
        """Make one step of the physics alone."""
        data.ctrl[:] = np.clip(data.act + action, 0, 1)
        with unlogged():
            mujoco.mj_step(self.model, data, SUBSTEPS)
            mujoco.mj_forward(self.model, data)  # or positions and forces would lag a substep

    def render(self) -> Any:
        return self.camera.picture() if self.render_mode else None

    def teacher(self) -> Callable[[], np.ndarray]:
        """Make the function that gives the scripted teacher's action for the present state."""
        from hprofile.papers.arm import scripted  # which imports this module

        return scripted.teacher(self)

    def labels(self) -> Observation:
        """Return the labels of the latest observation."""
        first = len(self.camera.objects) + 1
        return {
            "vision": self._vision_labels(),
            "proprioception": np.arange(first, first + len(PROPRIOCEPTION), dtype=np.uint8),
            "state": np.full(self.state_size, len(self.objects), np.uint8),
        }

    def _observe(self) -> Observation:
        data, joints = self.data, self.joints
        angles = 2 * (data.qpos[joints] - self._low) / (self._high - self._low) - 1
        rates = data.qvel[joints] / self._units[0], data.qacc[joints] / self._units[1]
        felt = [angles, *rates, self.fingertip, 2 * data.act - 1]
        return {
            "vision": self._vision(),
            "proprioception": np.concatenate(felt, dtype=np.float32),
            "state": np.array(self._state(), np.float32),
        }

    def _info(self) -> dict[str, Any]:
        return {"success": self._success()} | ({"labels": self.labels()} if self._wants_labels else {})

    def _begin(self) -> None:
        """Set up the task's own things for an episode."""
        raise NotImplementedError

    def _judge(self) -> tuple[float, bool, bool]:
        """Return the reward of the step just simulated, and whether the episode is terminated or truncated."""
        raise NotImplementedError

    def _success(self) -> float:
        raise NotImplementedError

    def _state(self) -> ArrayLike:
        raise NotImplementedError

    def _vision(self) -> np.ndarray:
        raise NotImplementedError

    def _vision_labels(self) -> np.ndarray:
        raise NotImplementedError
