"""Everything that decides an agent's weights."""

import hashlib
import json
from typing import Any

from hprofile.config.algorithms import AnyAlgorithm
from hprofile.config.base import Natural, Settings
from hprofile.config.custom import without_labels
from hprofile.config.environments import AnyEnvironment


def digest(settings: dict[str, Any]) -> str:
    """Hash settings in a way that does not depend on the order of their keys."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def identity(settings: dict[str, Any]) -> dict[str, Any]:
    """Reduce a run's stored settings to those that decide its weights, which the objects' labels do not."""
    return settings | {"environment": without_labels(settings["environment"])}


def derive_seed(settings: dict[str, Any]) -> int:
    """Derive the seed of a run's random generators from its settings.

    The group tests take agents as independent, so seed 0 of one group must not share its initial weights with
    seed 0 of another. The run's length is left out: a longer run starts in the same way.
    """
    algorithm = {key: value for key, value in settings["algorithm"].items() if key not in ("steps", "checkpoints")}
    return int(digest(settings | {"algorithm": algorithm})[:7], 16)


class Training(Settings):
    """The settings of one run. A new field needs `omit_if_default`, or it changes `key` and orphans users' stores."""

    environment: AnyEnvironment
    algorithm: AnyAlgorithm
    seed: Natural

    @property
    def key(self) -> str:
        """The name of the folder in the store in which a new run with these settings goes."""
        return digest(identity(self.plain()))[:16]

    @property
    def generator_seed(self) -> int:
        """The seed of a new run's random generators."""
        return derive_seed(identity(self.plain()))

    def shares_weights_with(self, other: dict[str, Any]) -> bool:
        """Return whether a run with those settings has the same weights at each step that both reach."""
        free = {"checkpoints": None} | ({"steps": None} if self.algorithm.has_constant_schedules else {})
        ours = identity(self.plain())
        theirs = identity(other)
        return ours | {"algorithm": ours["algorithm"] | free} == theirs | {"algorithm": theirs["algorithm"] | free}
