"""A muscle-driven arm with vision and proprioception, and its two tasks (Section 3.2.3)."""

import importlib.util
from collections.abc import Sequence
from typing import Any

from hprofile.environments.labeled import Episodes, LabeledEnv
from hprofile.environments.repaint import Repaint
from hprofile.errors import HProfileError
from hprofile.papers.arm.settings import ArmTask, ChoiceReaction

for _module in ("mujoco", "myo_sim"):
    if importlib.util.find_spec(_module) is None:
        raise HProfileError(
            f"the arm's tasks need {_module}, which is not installed. It comes with hprofile's extra `arm`: run"
            " `pip install '.[arm]'` in hprofile's folder, or run Snakemake with `--sdm conda`."
        )


class _Labeled(Episodes):
    """A task with its labels. Any moment makes a sample, since being hidden behind something is part of the task."""

    def __init__(self, task: Any, settings: ArmTask) -> None:
        super().__init__(task, settings.objects, settings.metrics)
        self._task = task
        self.record.picture, self.record.snapshots = task.camera.picture, (task.camera.masks,)

    def labels(self) -> Any:
        return self._task.labels()


def make(settings: ArmTask, repaint: Sequence[Repaint] = (), staged: bool = False) -> LabeledEnv:
    """Build one of the two tasks with its labels."""
    from hprofile.papers.arm import choice, driving

    options = settings.model_dump(exclude={"id"})
    if isinstance(settings, ChoiceReaction):
        return _Labeled(choice.ChoiceReaction(repaint=repaint, **options), settings)
    return _Labeled(driving.RemoteDriving(repaint=repaint, **options), settings)
