"""The arm's tasks with their labels, and what interventions mean to a camera in a 3-D scene."""

import numpy as np

from hprofile.arrays import Observation
from hprofile.environments.object_env import CountReturn, Info, ObjectEnv, RawEpisode, Step
from hprofile.interventions import UNALTERED, Freeze, Hide, Hold, Recolour, Screen
from hprofile.papers.arm import choice, driving
from hprofile.papers.arm.settings import ArmTask, ChoiceReaction
from hprofile.papers.arm.task import Task


class _WithMetrics(CountReturn):
    """Take the task's own metrics from each step's info."""

    def __init__(self, task: Task, raw: RawEpisode, names: tuple[str, ...]) -> None:
        super().__init__(task, raw)
        self._info: Info = {}
        raw.ends_by_time = True
        raw.metrics = lambda: {name: float(self._info[name]) for name in names}

    def step(self, action: np.ndarray) -> Step:
        observation, reward, terminated, truncated, self._info = self.env.step(action)
        self._raw.add(float(reward), terminated, truncated)
        return observation, reward, terminated, truncated, self._info


class ArmEnv(ObjectEnv):
    """A task with its labels. Any step makes a sample, since being hidden behind something is part of the task.

    The camera hides and recolours objects itself, since only it knows what lies behind an object.
    """

    def __init__(self, task: Task, raw: RawEpisode, settings: ArmTask) -> None:
        super().__init__(_WithMetrics(task, raw, settings.metrics), raw, settings.objects)
        self._task = task
        self._is_altered = False

    def labels(self) -> Observation:
        return self._task.labels()

    def _start(self, seed: int | None, options: Info | None) -> Info:
        parts = self.raw.intervention.parts
        hidden = [name for part in parts if isinstance(part, Hide) for name in part.objects]
        frozen = [name for part in parts if isinstance(part, Freeze) for name in part.objects]
        recoloured = {name: part.colour for part in parts if isinstance(part, Recolour) for name in part.objects}
        self._frozen = None
        if frozen:
            seed = int(self.np_random.integers(2**31)) if seed is None else seed
            self._task.camera.alter((), {})
            self._still = self._task.reset(seed=seed, options=options)[0]["vision"]
            self._frozen = np.isin(self._task.labels()["vision"], [self.objects.index(name) + 1 for name in frozen])
        if hidden or recoloured or self._is_altered:
            self._task.camera.alter(hidden, recoloured)
        self._is_altered = bool(hidden or recoloured)
        return super()._start(seed, options)

    def _observe(self, observation: dict[str, np.ndarray], is_first: bool = False) -> Observation:
        camera = self._task.camera
        self.raw.screens = (Screen(camera.picture(), camera.masks),)
        vision = observation["vision"]
        if self._frozen is not None:
            labels = self._task.labels()["vision"]
            if is_first:
                self._behind = labels
            free = self._frozen & (labels == self._behind)  # whatever moves there later passes in front
            vision = np.where(free, self._still, vision)
        for part in self.raw.intervention.parts:
            if part is not UNALTERED and not isinstance(part, Hide | Recolour | Hold):
                vision = part.on_screen(self._screen_of(vision)).pixels.transpose(2, 0, 1)
        return super()._observe(observation | {"vision": np.ascontiguousarray(vision)})

    def _screen_of(self, vision: np.ndarray) -> Screen:
        """Return all channels as one picture. Where they show different objects, the one in front has the pixel."""
        labels = self._task.labels()["vision"].min(axis=0)
        masks = {name: labels == label for label, name in enumerate(self._task.camera.objects, 1)}
        screen = Screen(np.ascontiguousarray(vision.transpose(1, 2, 0)), masks.copy)
        screen.backdrops = ("scene",)
        return screen


def make(settings: ArmTask, raw: RawEpisode, staged: bool) -> ArmEnv:
    """Build one of the two tasks with its labels."""
    kind = choice.ChoiceReaction if isinstance(settings, ChoiceReaction) else driving.RemoteDriving
    return ArmEnv(kind(**settings.model_dump(exclude={"id", "ablate"})), raw, settings)
