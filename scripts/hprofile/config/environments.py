"""An entry under `environments`."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, TypeAdapter

from hprofile.config.base import Settings, dispatch
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import local_files, resolve


class Environment(Settings):
    id: str

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.id

    @property
    def objects(self) -> tuple[str, ...]:
        return ENVIRONMENTS[self.id].objects

    @property
    def paintable(self) -> tuple[str, ...]:
        return self.objects + ENVIRONMENTS[self.id].scenery

    @property
    def default_groups(self) -> Mapping[str, Sequence[str]]:
        """Objects that are also profiled together, by the group's name."""
        return {}

    @property
    def measures(self) -> tuple[str, ...]:
        """What a game yields beside its score."""
        return ()

    @property
    def has_images(self) -> bool:
        return True

    @property
    def shown_channels(self) -> tuple[int, ...]:
        """The image's red, green and blue channels, or its grey one. A stack of frames has none."""
        return ()

    def frames_in(self, channels: int) -> int:
        """How many frames an image of so many channels holds."""
        return channels // (len(self.shown_channels) or 1)

    @property
    def continuous(self) -> bool:
        """Whether its actions are."""
        return False

    @property
    def can_branch(self) -> bool:
        """Whether a moment of play can be saved, edited and played on from, as counterfactual tests need."""
        return ENVIRONMENTS[self.id].atari

    @property
    def playable(self) -> bool:
        return True

    @property
    def samples(self) -> int:
        """How many it has ready, if it cannot be played."""
        return 0

    @property
    def files(self) -> list[Path]:
        """The user's own that it is made from."""
        return local_files([self.id])

    @property
    def conda_env(self) -> str:
        """The file under envs/ that has what it needs."""
        return "agents"

    @property
    def appearance(self) -> Hashable:
        """Environments share a dataset when this is equal: the same objects, looking the same."""
        return self.objects


def _is_users_entry(name: Any) -> bool:
    """`module:ENTRY`, where a Gymnasium id would be `module:Name-v0`."""
    return isinstance(name, str) and ":" in name and name.rpartition(":")[2].isidentifier()


def _build(values: Any) -> Any:
    """A registered environment, unless the entry is for a dataset, another id, or labels of the user's own."""
    values = {"id": values} if isinstance(values, str) else values
    if not isinstance(values, Mapping):
        return values
    if "dataset" in values:
        return resolve("hprofile.config.custom:ReadyDataset").model_validate(values)
    name, own = values.get("id"), resolve("hprofile.config.custom:CustomEnvironment")
    if isinstance(name, str):
        values = {**values, "id": (name := name.removeprefix("hprofile:"))}
    built_in = isinstance(name, str) and name in ENVIRONMENTS.entries
    if _is_users_entry(name) or (built_in and values.keys() & own.known_keys() == {"id"}):
        return dispatch(ENVIRONMENTS, "id", Environment).func(values)  # type: ignore[call-arg]
    return own.model_validate(values)


AnyEnvironment = Annotated[SerializeAsAny[Environment], BeforeValidator(_build)]
parse_environment = TypeAdapter[Environment](AnyEnvironment).validate_python
