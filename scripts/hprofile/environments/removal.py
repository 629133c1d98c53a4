"""An environment in which the agent cannot use some objects. The game itself is untouched."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hprofile import environments
from hprofile.arrays import as_dict, from_dict
from hprofile.config.environments import Environment
from hprofile.datasets import LabeledDataset
from hprofile.environments.labeled import LabeledEnv
from hprofile.environments.repaint import Repaint
from hprofile.papers.arm.settings import ArmTask


class ObjectsRemoved(LabeledEnv):
    """An environment in which these objects get the intervention, or are held at their means if in a vector.

    `intervention` is "hide", "recolour" (to `colour`) or "freeze". The means are those of `data`.
    """

    def __init__(
        self,
        settings: Environment,
        objects: Sequence[str],
        intervention: str,
        colour: tuple[int, int, int],
        data: LabeledDataset,
    ) -> None:
        painted = [name for name in objects if name in settings.paintable]
        self._edit = Repaint(painted, colour if intervention == "recolour" else None)
        if intervention == "freeze":
            self._edit = self._edit._replace(stills={})
        env = environments.make(settings, [self._edit] if painted else [])
        if painted and intervention == "freeze" and isinstance(settings, ArmTask):
            env = _FrozenInView(env, environments.make(settings), painted)
        super().__init__(env, env.record, env.objects)
        labels, self._held = [data.objects.index(name) + 1 for name in objects], {}
        for name, values in as_dict(data.observations).items():
            if values.ndim == 2:
                window = data.settings["window"] if "elapsed" in data.context else 1
                values, labeled = (x.reshape(len(x) * window, -1) for x in (values, as_dict(data.labels)[name]))
                values = values[labeled.any(axis=1)] if window > 1 else values  # without the steps before an episode
                chosen = np.isin(labeled, labels).any(axis=0)
                self._held[name] = chosen, values.mean(axis=0, dtype=float).astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None and self._edit.stills:  # without a seed, it may be the same game's next life
            self._edit.stills.clear()
        observation, info = self.env.reset(seed=seed, options=options)
        return self._holding(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self._holding(observation), *rest

    def _holding(self, observation: Any) -> Any:
        seen = as_dict(observation)
        return from_dict(
            seen | {name: np.where(chosen, means, seen[name]) for name, (chosen, means) in self._held.items()}
        )


class _FrozenInView(LabeledEnv):
    """The arm's task with objects frozen. Its camera hides an object by looking through it.

    A twin in which the objects show gives their look at the start. Whatever moves there later passes in front.
    """

    def __init__(self, hidden: LabeledEnv, twin: LabeledEnv, objects: Sequence[str]) -> None:
        super().__init__(hidden, hidden.record, hidden.objects)
        self._hidden, self._twin = hidden, twin
        self._frozen = [twin.objects.index(name) + 1 for name in objects]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._still = self._twin.reset(seed=seed, options=options)[0]["vision"]
        self._where = np.isin(self._twin.labels()["vision"], self._frozen)
        observation, info = self.env.reset(seed=seed, options=options)
        self._behind = self._hidden.labels()["vision"]
        return self._drawn(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return self._drawn(observation), *rest

    def _drawn(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        free = self._where & (self._hidden.labels()["vision"] == self._behind)
        return observation | {"vision": np.where(free, self._still, observation["vision"])}
