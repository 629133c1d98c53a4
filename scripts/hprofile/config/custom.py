"""Environments that hprofile does not ship: any Gymnasium one, and a ready dataset. See docs/own-agents.md."""

import json
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from hprofile.config.base import Channel, Colour, Count, Natural, Settings, added
from hprofile.config.environments import Environment, Observation
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import Function, local_files, name_of, resolve

ONLY_INPUT = ""  # the key of an observation that is no dict


def _ascending(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] >= span[1]:
        raise ValueError(f"write [start, stop] with stop left out, as in a slice. {list(span)} is empty.")
    return span


def _features(value: Any) -> Any:
    return [value] if isinstance(value, int) else value


def _colours(value: Any) -> Any:
    one = isinstance(value, str) or (isinstance(value, Sequence) and all(isinstance(item, int) for item in value))
    return [value] if one else value


def _shorthand(value: Any) -> Any:
    if isinstance(value, Mapping | Settings | None):
        return value
    return {"colour": value} if isinstance(value, str) else {"features": value}


Span = Annotated[tuple[Natural, Natural], AfterValidator(_ascending)]


class Selection(Settings):
    """Which part of an observation is an object. A pixel has to meet every condition that is given."""

    input: str = ONLY_INPUT
    features: Annotated[list[Natural], BeforeValidator(_features), Field(min_length=1)] | None = None
    colour: Annotated[list[Colour], BeforeValidator(_colours)] | None = None
    tolerance: Channel = 0  # in each channel
    x: Span | None = None
    y: Span | None = None

    @property
    def of_pixels(self) -> bool:
        """Whether it chooses by colour or by place."""
        return any((self.colour, self.x, self.y))


def _named(value: Any) -> Any:
    """Accept a list of names, since a labeling function's objects need nothing else."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list | tuple):
        if len(set(map(str, value))) < len(value):
            raise ValueError("the objects need distinct names.")
        return dict.fromkeys(map(str, value))
    return value or {}


class EnvironmentFacts(Settings):
    """What a look at the environment showed. It travels with the settings, so that later jobs need not look."""

    shapes: dict[str, tuple[int, ...]]  # of the inputs as the agent sees them: (features,) or (channels, y, x)
    objects: tuple[str, ...]
    paintable: tuple[str, ...] = ()
    shown_channels: tuple[int, ...] = ()
    continuous: bool = False
    uint8: bool = False  # whether its images are
    groups: dict[str, list[str]] = {}  # noqa: RUF012
    samples: int = 0  # of a ready dataset
    codes: tuple[str, ...] = added(())  # the uint8 images whose space does not reach 255
    first_action: int = added(0)  # of a discrete space
    own_skip_removed: bool = added(False)  # whether it would skip frames itself, before the Atari pipeline does


class InspectedEnvironment(Environment):
    """An environment whose objects and shapes are found by a look at it, when its settings are checked."""

    derived = ("found",)

    id: str = ""
    found: EnvironmentFacts = EnvironmentFacts(shapes={}, objects=())

    def _examined(self, function: str) -> Self:
        if not self.found.objects:
            try:
                object.__setattr__(self, "found", resolve(f"hprofile.environments.{function}")(self))
            except HProfileError as error:
                raise ValueError(str(error)) from None
        return self

    def __hash__(self) -> int:
        return hash(json.dumps(self.plain()))

    @property
    def objects(self) -> tuple[str, ...]:
        return self.found.objects

    @property
    def paintable(self) -> tuple[str, ...]:
        return self.found.paintable

    @property
    def default_groups(self) -> Mapping[str, Sequence[str]]:
        return self.found.groups

    @property
    def has_images(self) -> bool:
        return any(len(shape) == 3 for shape in self.found.shapes.values())

    @property
    def observation(self) -> Observation:
        shape = self.found.shapes.get(ONLY_INPUT, ())
        if len(shape) == 3 and self.found.uint8 and shape[0] <= min(shape[1:]):
            return Observation("image", min(shape[1:]))
        return Observation("vector" if len(shape) == 1 else "other")

    @property
    def codes(self) -> tuple[str, ...]:
        return self.found.codes

    @property
    def shown_channels(self) -> tuple[int, ...]:
        return self.found.shown_channels

    @property
    def continuous(self) -> bool:
        return self.found.continuous

    @property
    def can_branch(self) -> bool:
        return False


class CustomEnvironment(InspectedEnvironment):
    """Any Gymnasium environment, with the agent's preprocessing and the user's objects."""

    model_config = ConfigDict(serialize_by_alias=True)

    factory: Function | None = None  # makes the environment, in place of `id`
    options: Annotated[  # of gymnasium.make, or of the factory
        dict[str, Any], PlainSerializer(lambda options: json.loads(json.dumps(options, default=repr)))
    ] = {}  # noqa: RUF012
    atari: bool = False  # SB3's AtariWrapper
    grey: bool = False
    resize: tuple[Count, Count] | None = None  # height, width
    frame_stack: Count | None = None  # as SB3's VecFrameStack
    selections: Annotated[
        dict[Annotated[str, Field(min_length=1)], Annotated[Selection, BeforeValidator(_shorthand)]],
        BeforeValidator(_named),
    ] = Field(default={}, alias="objects")
    labels: Function | None = None  # from a frame to its objects' masks
    strict: bool = True  # Appendix C: a sample shows every object, and no two meet

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if bool(self.id) == bool(self.factory):
            raise ValueError("give one of 'id', 'factory' and 'dataset'.")
        if self.labels and not self.selections:
            raise ValueError("list the names of the labeling function's objects under 'objects'.")
        if self.has_built_in_labels and self.options:
            raise ValueError("'options' would change the game that the built-in labels are for. Give 'objects' too.")
        if self.is_atari and (self.grey or self.resize):
            raise ValueError("the Atari pipeline gives grey 84×84 frames. Leave out 'grey' and 'resize'.")
        if self.is_atari and self.depth > 4:
            raise ValueError("the Atari pipeline stacks up to 4 frames. For more, build it in a 'factory'.")
        return self._examined("custom.examining:examine")

    @property
    def has_built_in_labels(self) -> bool:
        """Whether it is a shipped Atari game with hprofile's own labels, and perhaps fewer frames."""
        return _is_shipped_atari(self.id) and not self.selections

    @property
    def is_atari(self) -> bool:
        """Whether it goes through SB3's Atari preprocessing."""
        return self.atari or self.has_built_in_labels

    @property
    def depth(self) -> int:
        """The number of frames in a stack."""
        return self.frame_stack or (4 if self.is_atari else 1)

    @property
    def title(self) -> str:
        return self.id or name_of(self.factory)

    @property
    def appearance(self) -> Hashable:
        return json.dumps(self.plain() | {"options": None})

    @property
    def files(self) -> list[Path]:
        return local_files([self.id, self.factory, self.labels])


def without_labels(environment: dict[str, Any]) -> dict[str, Any]:
    """Reduce an environment's stored settings to those that decide what an agent sees in it and is paid."""
    if "factory" not in environment:  # a built-in one, whose labels are no settings
        return environment
    is_shipped = _is_shipped_atari(environment["id"])
    is_atari = environment["atari"] or (is_shipped and not environment["objects"])
    depth = environment["frame_stack"] or (4 if is_atari else 1)
    if is_shipped and is_atari and depth == 4 and not environment["options"]:
        return {"id": environment["id"]}
    kept = {key: environment[key] for key in ("id", "factory", "options", "grey", "resize")}
    facts = {
        key: value
        for key, value in environment["found"].items()
        if key in ("shapes", "first_action", "own_skip_removed")
    }
    return kept | facts | {"atari": is_atari, "frame_stack": depth}


def _is_shipped_atari(name: str) -> bool:
    return name in ENVIRONMENTS.entries and ENVIRONMENTS[name].atari


class ReadyDataset(InspectedEnvironment):
    """A file of labeled observations, which stands in for an environment that cannot be played."""

    dataset: Annotated[str, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)]

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.id:
            raise ValueError("give one of 'id', 'factory' and 'dataset'.")
        return self._examined("custom.ready:examine")

    @property
    def playable(self) -> bool:
        return False

    @property
    def samples(self) -> int:
        return self.found.samples

    @property
    def title(self) -> str:
        return self.dataset

    @property
    def appearance(self) -> Hashable:
        return self.dataset

    @property
    def files(self) -> list[Path]:
        return [Path(self.dataset).expanduser()]
