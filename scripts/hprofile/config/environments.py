"""An entry under `environments`."""

import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, SerializeAsAny, TypeAdapter

from hprofile.config import zoo
from hprofile.config.ablation import AblationOrNames
from hprofile.config.base import Settings, dispatch, omit_if_default
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import resolve
from hprofile.user_sources import source_files

VIEW_KEYS = ("frame", "skip", "max_pool", "stack", "order", "sticky", "full_actions", "noops")  # of hprofile.atari


class Goal(NamedTuple):
    """One of a task's metrics, and what an agent has to bring it above to count as having learned."""

    measure: str
    above: float


class Payoff(NamedTuple):
    """Objects of one kind that an agent has to choose between, and the one that the rules pay most for following."""

    kind: str
    best: str
    others: tuple[str, ...]


class Observation(NamedTuple):
    """The kind of an environment's observations, which decides the networks that can be trained in it."""

    kind: Literal["vector", "image", "grid", "arm", "other"]
    side: int = 0  # the shorter one of an image or a grid


class Environment(Settings):
    """An entry under `environments`. Its properties say what the environment has, and what can be done with it.

    Attributes:
        id: A Gymnasium id, `module:id` if a module registers it, or the folder of an RL Zoo run. To keep such a
            folder's settings under another id, give the folder as `zoo`.
        ablate: Objects that are ablated in a part of the training episodes, and in no evaluation.
    """

    id: str
    ablate: AblationOrNames = omit_if_default(None)

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.id

    @property
    def game(self) -> str:
        """The id of the built-in environment whose game and labels it has, or "" if there is none."""
        return self.id

    @property
    def description(self) -> str:
        """A sentence for the report on what sets it apart, if there is anything to say."""
        return ""

    @property
    def is_designed(self) -> bool:
        """Whether its rules were changed to bring about a paper's effect, so that it cannot count as reproducing it."""
        return False

    @property
    def meanings(self) -> Mapping[str, str]:
        """What those of its objects are whose names do not say so."""
        return {}

    @property
    def objects(self) -> tuple[str, ...]:
        """The names of its labeled objects, in the order of their labels."""
        return ENVIRONMENTS[self.id].objects

    @property
    def paintable(self) -> tuple[str, ...]:
        """The objects and the scenery that can be hidden, recoloured or frozen in its picture."""
        return self.objects + ENVIRONMENTS[self.id].scenery

    @property
    def cropped(self) -> tuple[str, ...]:
        """The objects that show on its screen, but never reach the agent."""
        return ()

    @property
    def has_colours(self) -> bool:
        """Whether its objects can be recoloured, which symbols cannot."""
        return True

    @property
    def default_groups(self) -> Mapping[str, Sequence[str]]:
        """The objects that are also profiled together, by the name of their group."""
        return {}

    @property
    def metrics(self) -> tuple[str, ...]:
        """What an episode yields beside its return."""
        return ()

    @property
    def goal(self) -> Goal | None:
        """What shows that an agent has learned the task, where a gain in return does not."""
        return None

    @property
    def payoff(self) -> Payoff | None:
        """What its rules pay an agent to follow, if they offer a choice and settle it."""
        return None

    @property
    def observation(self) -> Observation:
        """The kind of observation that it gives."""
        return Observation("image", 84) if self.has_images else Observation("vector")

    @property
    def codes(self) -> tuple[str, ...]:
        """The inputs whose bytes are symbols and not brightness, so that they are not to be divided by 255."""
        return ()

    @property
    def has_images(self) -> bool:
        """Whether any of its inputs is a picture."""
        return True

    @property
    def shown_channels(self) -> tuple[int, ...]:
        """The image's red, green and blue channels, or its grey one. A stack of frames has none."""
        return ()

    def frames_in(self, channels: int) -> int:
        """Count the frames that an image of so many channels holds."""
        return channels // (len(self.shown_channels) or 1)

    @property
    def continuous(self) -> bool:
        """Whether its actions are continuous."""
        return False

    @property
    def has_teacher(self) -> bool:
        """Whether it has a scripted controller that can be imitated."""
        return False

    @property
    def can_branch(self) -> bool:
        """Whether a step of an episode can be saved, edited and played on from, as counterfactual tests need."""
        return ENVIRONMENTS[self.id].atari

    @property
    def playable(self) -> bool:
        """Whether an agent can play it, which a ready dataset does not allow."""
        return True

    @property
    def samples(self) -> int:
        """The number of samples that it has ready, if it cannot be played."""
        return 0

    @property
    def lanes(self) -> int:
        """The number of environments that it steps at once if it is a vector environment, and else 0."""
        return 0

    @property
    def files(self) -> list[Path]:
        """The user's own files that it is made from."""
        return source_files([self.id])

    @property
    def conda_env(self) -> str:
        """The file under envs/ that has what it needs."""
        return "agents"

    @property
    def appearance(self) -> Hashable:
        """A value that is equal for environments with the same objects and look, which then share a dataset."""
        return self.objects

    def for_seed(self, seed: int) -> Self:
        """Return the environment as the agent of that seed plays it. Odd seeds may have another look."""
        return self

    def in_look_of(self, other: "Environment") -> Self:
        """Return the same environment with the look of another, with which it shares a dataset."""
        return self


def _is_users_entry(name: object) -> bool:
    """Return whether a name is `module:ENTRY`, where a Gymnasium id would be `module:Name-v0`."""
    return isinstance(name, str) and ":" in name and name.rpartition(":")[2].isidentifier()


def _is_function(name: object) -> bool:
    try:
        return callable(resolve(name))
    except HProfileError as error:
        raise ValueError(f"id: {error}") from None


def _build(values: Any) -> Any:
    """Validate a registered environment, unless the entry is for a dataset, another id, or the user's own labels."""
    values = {"id": values} if isinstance(values, str) else values
    if not isinstance(values, Mapping):
        return values
    if "dataset" in values:
        return resolve("hprofile.config.custom:ReadyDataset").model_validate(values)
    try:
        if key := "zoo" if values.get("zoo") else "id" if zoo.is_folder(values.get("id")) else "":
            values = zoo.entry(os.fspath(values[key]), {other: values[other] for other in values if other != key})
    except HProfileError as error:
        raise ValueError(str(error)) from None
    name, own = values.get("id"), resolve("hprofile.config.custom:CustomEnvironment")
    if isinstance(name, str):
        values = {**values, "id": (name := name.removeprefix("hprofile:"))}
    built_in = isinstance(name, str) and name in ENVIRONMENTS.entries
    if _is_users_entry(name) and _is_function(name):
        return _build({key: value for key, value in values.items() if key != "id"} | {"factory": name})
    is_other_game = _is_users_entry(name) or (built_in and not ENVIRONMENTS[str(name)].atari)
    if values.keys() & VIEW_KEYS and not is_other_game:
        return resolve("hprofile.config.atari_view:AtariView").model_validate(values)
    if _is_users_entry(name) or (built_in and values.keys() & own.known_keys() <= {"id", "ablate"}):
        return dispatch(ENVIRONMENTS, "id", Environment).func(values)  # type: ignore[call-arg]
    return own.model_validate(values)


def _check_ablated(environment: Environment) -> Environment:
    try:
        if environment.ablate:
            environment.ablate.check_names(environment.objects)
    except HProfileError as error:
        raise ValueError(f"ablate: {error}") from None
    return environment


AnyEnvironment = Annotated[SerializeAsAny[Environment], BeforeValidator(_build), AfterValidator(_check_ablated)]
parse_environment = TypeAdapter[Environment](AnyEnvironment).validate_python
