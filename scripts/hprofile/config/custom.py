"""Environments that hprofile does not ship: any Gymnasium one, and a ready dataset. See docs/how-to/game.md."""

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from hprofile.config.base import Count, Settings, omit_if_default
from hprofile.config.environments import VIEW_KEYS, Environment, Observation
from hprofile.config.selections import AUTOMATIC, ONLY_INPUT, Selection, Selections
from hprofile.config.wrappers import Keywords, Wrapper
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import Function, name_of, resolve
from hprofile.user_sources import source_files

_ALE_ID = re.compile(r"ALE/\w+-v5|\w+NoFrameskip-v[04]")
_MINATAR = "MinAtar/"  # starts the ids of its games


class Stack(NamedTuple):
    """The shape in which an input's first features, when flat, hold the frames that a wrapper has stacked."""

    rows: int
    depth: int
    columns: int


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
    codes: tuple[str, ...] = omit_if_default(())  # the uint8 images whose space does not reach 255
    first_action: int = omit_if_default(0)  # of a discrete space
    own_skip_removed: bool = omit_if_default(False)  # whether it would skip frames before the Atari pipeline does
    game: str = omit_if_default("")  # the built-in Atari game whose labels it takes, under another id or pipeline
    carried: bool = omit_if_default(False)  # whether its labels are made before its wrappers, and carried through them
    cropped: tuple[str, ...] = omit_if_default(())  # the objects that show in the picture, but never reach the agent
    symbols: bool = omit_if_default(False)  # whether its objects are channels or symbols of a grid
    stacks: dict[str, Stack] = omit_if_default({})  # the inputs that its wrappers stack
    other_rewards: bool = omit_if_default(False)  # whether its wrappers were seen to change the rewards
    lanes: int = omit_if_default(0)  # of a vector environment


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
    def game(self) -> str:
        return self.found.game

    @property
    def objects(self) -> tuple[str, ...]:
        return self.found.objects

    @property
    def paintable(self) -> tuple[str, ...]:
        return self.found.paintable

    @property
    def cropped(self) -> tuple[str, ...]:
        return self.found.cropped

    @property
    def has_colours(self) -> bool:
        return not self.found.symbols

    @property
    def meanings(self) -> Mapping[str, str]:
        automatic = [name for name in self.objects if name.startswith(AUTOMATIC)]
        return dict.fromkeys(automatic, "an object that was found automatically, by its colour and its place")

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
        if len(shape) == 3 and self.found.symbols and not self.found.uint8:
            return Observation("grid", min(shape[1:]))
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
    def lanes(self) -> int:
        return self.found.lanes

    @property
    def can_branch(self) -> bool:
        return False


class CustomEnvironment(InspectedEnvironment):
    """Any Gymnasium environment, with the agent's preprocessing and the user's objects.

    Attributes:
        factory: A function that makes the environment, a vector environment or an EnvPool, in place of `id`.
        options: Keywords for `gymnasium.make`, or for the factory.
        atari: Whether an ALE game goes through SB3's AtariWrapper.
        grey: Whether frames are turned grey.
        resize: The height and the width to which frames are shrunk.
        frame_stack: The frames in an observation, as by SB3's VecFrameStack. The default is 4 with `atari`, and else 1.
        wrappers: Gymnasium wrappers from the innermost outwards, each as `name` or `{name: keywords}`. From
            Python, a name can be the class or the function itself.
        channels: Whether images have their channels `first` or `last`, where their shape does not tell.
        rewards: Whether returns are sums of the environment's `own` rewards, or of the `wrapped` ones. The default is
            its own, unless a wrapper does more than clip or scale them, in which case you are asked.
        selections: The objects by name, or `auto`, or `channels`. With `labels` it is a list of names.
        on_screen: Whether `objects` describe the game's own picture, and not what the factory's wrappers make of it.
        labels: A function from a frame to its objects' masks.
        strict: `false` exempts it from a dataset's `strict`. `true`, if it is written out, turns that on.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    factory: Function | None = None
    options: Keywords = {}  # noqa: RUF012
    atari: bool = False
    grey: bool = False
    resize: tuple[Count, Count] | None = None
    frame_stack: Count | None = None
    wrappers: list[Wrapper] = omit_if_default([])
    channels: Literal["first", "last"] | None = omit_if_default(None)
    rewards: Literal["own", "wrapped"] | None = omit_if_default(None)
    selections: Selections = Field(default={}, alias="objects")
    on_screen: bool = omit_if_default(False)
    labels: Function | None = None
    strict: bool = True

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, values: Any) -> Any:
        """Take an ALE game through SB3's pipeline if nothing says how else it is seen, or what its objects are."""
        if not isinstance(values, Mapping) or "frame" in cls.model_fields or values.get("wrappers"):
            return values
        name, objects = str(values.get("id")), values.get("objects")
        is_standard = _is_shipped_atari(name) and not objects and not values.get("options")
        is_implied = _ALE_ID.fullmatch(name) and objects in (None, {}, "auto") and not is_standard
        return {"atari": True, **values} if is_implied and not (values.get("grey") or values.get("resize")) else values

    @model_validator(mode="before")
    @classmethod
    def _channels_of_minatar(cls, values: Any) -> Any:
        """Take each channel of a MinAtar game for an object, unless the objects are given."""
        is_minatar = isinstance(values, Mapping) and str(values.get("id")).startswith(_MINATAR)
        return {**values, "objects": values.get("objects") or "channels"} if is_minatar else values

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if bool(self.id) == bool(self.factory):
            raise ValueError("give one of 'id', 'factory' and 'dataset'.")
        if self.labels and not self.selections:
            raise ValueError("list the names of the labeling function's objects under 'objects'.")
        if self.wrappers and (self.atari or self.grey or self.resize):
            raise ValueError(
                "with 'wrappers', list all of the preprocessing there, and not as 'atari', 'grey' or 'resize'."
            )
        if self.is_atari and (self.grey or self.resize):
            raise ValueError("the Atari pipeline gives grey 84×84 frames. Leave out 'grey' and 'resize'.")
        if self.is_atari and self.depth > 4:
            raise ValueError("the Atari pipeline stacks up to 4 frames. For more, build it in a 'factory'.")
        if not self.labels and self.selections in ({"auto": Selection()}, {"channels": Selection()}):
            self._fill_in_objects()
        return self._examined("custom.examining:examine")

    def _fill_in_objects(self) -> None:
        """Replace `objects: auto` or `objects: channels` by the keys that it stands for, so that they are recorded."""
        try:
            keys = resolve("hprofile.environments.custom.proposing:keys_for")(self)
        except HProfileError as error:
            raise ValueError(str(error)) from None
        for key, value in keys.items():
            if key == "selections" or key not in self.model_fields_set:
                object.__setattr__(self, key, value)

    @property
    def has_built_in_labels(self) -> bool:
        """Whether it is a shipped Atari game with hprofile's own labels, and perhaps fewer frames."""
        return _is_shipped_atari(self.id) and not (self.selections or self.options or self.wrappers)

    @property
    def is_atari(self) -> bool:
        """Whether it goes through SB3's Atari preprocessing."""
        return self.atari or self.has_built_in_labels

    @property
    def is_minatar(self) -> bool:
        """Whether it is one of MinAtar's games, by its id."""
        return self.id.startswith(_MINATAR)

    @property
    def image_channels(self) -> str | None:
        """Where its images have their channels, if that is known without a look at their shape."""
        return self.channels or ("last" if self.is_minatar and not self.wrappers else None)

    @property
    def make_options(self) -> dict[str, Any]:
        """The keywords for `gymnasium.make`."""
        options = dict(self.options)
        if self.found.own_skip_removed:
            options["frameskip"] = 1
        if self.is_atari and self.found.objects:
            options["obs_type"] = "ram"  # a screen is fetched only where it is pooled
        return options

    @property
    def depth(self) -> int:
        """The number of frames in a stack."""
        return self.frame_stack or (4 if self.is_atari else 1)

    @property
    def title(self) -> str:
        return self.id or name_of(self.factory)

    @property
    def appearance(self) -> Hashable:
        return json.dumps(self.model_dump(mode="json", exclude={"ablate"}) | {"options": None})

    @property
    def files(self) -> list[Path]:
        return source_files([self.id, self.factory, self.labels, *(wrapper.function for wrapper in self.wrappers)])


def without_labels(environment: dict[str, Any]) -> dict[str, Any]:
    """Reduce an environment's stored settings to those that decide what an agent sees in it and is paid."""
    if "factory" not in environment:  # a built-in one, whose labels are no settings
        return environment
    if "ablate" in environment:  # then the labels decide what it sees
        return environment
    own_view = {key: environment[key] for key in ("wrappers", *VIEW_KEYS) if key in environment}
    is_shipped = _is_shipped_atari(environment["id"]) and not own_view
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
    if environment.get("channels") == "last":  # a cube has the same shape either way
        kept["channels"] = "last"
    return kept | facts | own_view | {"atari": is_atari, "frame_stack": depth}


def _is_shipped_atari(name: str) -> bool:
    return name in ENVIRONMENTS.entries and ENVIRONMENTS[name].atari


class ReadyDataset(InspectedEnvironment):
    """A file of labeled observations, which stands in for an environment that cannot be played.

    Attributes:
        dataset: A file from `LabeledDataset.save`, or a .npz with the arrays `observations`, `labels` and `objects`.
    """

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
