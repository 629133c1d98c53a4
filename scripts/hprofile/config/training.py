"""Everything that decides an agent's weights."""

import hashlib
import json
from typing import Any

from hprofile.config.algorithms import AnyAlgorithm
from hprofile.config.base import Natural, Settings
from hprofile.config.environments import AnyEnvironment


def _digest(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


class Training(Settings):
    """A new field or default changes `key`, and so orphans users' stores: tests pin it."""

    environment: AnyEnvironment
    algorithm: AnyAlgorithm
    seed: Natural

    @property
    def key(self) -> str:
        """The run's folder in the store."""
        return _digest(self.plain())[:16]

    def passes_through(self, other: dict[str, Any]) -> bool:
        """Whether a run with those settings has the same weights at each step that both reach."""
        free = {"checkpoints": None} | ({"steps": None} if self.algorithm.has_constant_schedules else {})
        ours = self.plain()
        return ours | {"algorithm": ours["algorithm"] | free} == other | {"algorithm": other["algorithm"] | free}

    @property
    def generator_seed(self) -> int:
        """What the random generators start from.

        The group tests take agents as independent, so seed 0 of one group must not share its initial
        weights with seed 0 of another. The run's length is left out: a longer run starts the same way.
        """
        settings = self.plain()
        del settings["algorithm"]["steps"], settings["algorithm"]["checkpoints"]
        return int(_digest(settings)[:7], 16)
