"""What a policy has to know of the environment that it plays, or that a dataset came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import gymnasium as gym
import numpy as np

from hprofile.arrays import Observation, as_dict, from_dict
from hprofile.datasets import LabeledDataset
from hprofile.environments.formats import Format, image_format, restored
from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileError
from hprofile.policies import action_spaces


@dataclass(frozen=True)
class Interface:
    """An environment's actions, and the form of its observations. A lone input is called "".

    Attributes:
        action_space: It is None for a dataset of the user's own arrays.
        codes: The uint8 inputs that hold symbols, and not pixels.
        formats: By input, how the environment lays it out, where hprofile has changed that.
        doubt: What an agent that was trained elsewhere cannot be played without knowing, as an error's message.
    """

    action_space: gym.Space | None = None
    codes: Sequence[str] = ()
    formats: Mapping[str, Format] = field(default_factory=dict)
    doubt: str = ""

    @classmethod
    def of_env(cls, env: ObjectEnv) -> Self:
        """Read it off an environment."""
        return cls(env.action_space, env.unscaled, env.formats, env.doubt)

    @classmethod
    def of_dataset(cls, data: LabeledDataset) -> Self:
        """Read what `recorded` has put in a dataset's settings, or else how the user gave its images."""
        images = {name: data.inputs[name] for name in data.channel_last}
        given = {name or "": image_format(batch.shape[1:], batch.dtype, "last") for name, batch in images.items()}
        formats = data.settings.get("input_formats", given)
        actions = action_spaces.from_description(data.settings.get("actions"))
        return cls(actions, data.settings.get("codes", ()), formats)

    def recorded(self) -> dict[str, object]:
        """Return it as JSON data, for a dataset's settings."""
        actions = action_spaces.describe(self.action_space)
        facts = {"codes": list(self.codes), "actions": actions, "input_formats": dict(self.formats)}
        return {key: value for key, value in facts.items() if value}

    def as_given(self, observations: Observation) -> Any:
        """Return a copy of a batch, as the environment itself would give it."""
        given = {}
        for name, batch in as_dict(observations).items():
            layout = self.formats.get(name or "")
            given[name] = restored(batch, layout) if layout else np.array(batch)
        return from_dict(given)

    def refuse_doubt(self) -> None:
        """Stop an agent that was trained elsewhere, if it may have seen this environment in another way."""
        if self.doubt:
            raise HProfileError(self.doubt)
