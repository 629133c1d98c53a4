"""An entry under `environments`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated

from pydantic import Field, SerializeAsAny, TypeAdapter

from hprofile.config.base import Colour, Count, Fraction, Settings, dispatch
from hprofile.registry import ENVIRONMENTS


class Environment(Settings):
    id: str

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

    @property
    def continuous(self) -> bool:
        """Whether its actions are."""
        return False

    @property
    def conda_env(self) -> str:
        """The file under envs/ that has what it needs."""
        return "agents"

    @property
    def appearance(self) -> Hashable:
        """Environments share a dataset when this is equal: the same objects, looking the same."""
        return self.objects


class PongOptions(Settings):
    background: Colour = (144, 72, 17)  # Atari Pong's
    wall_colour: Colour = (236, 236, 236)
    ball_colours: tuple[Colour, Colour] = ((236, 236, 236), (255, 255, 0))  # B1 and B2
    serve_spread: Annotated[int, Field(ge=0, le=70)] = 0  # how far above or below the centre a serve may start
    opponent_speed: Fraction = 0.8  # the part of all frames on which it moves; at 1 it never misses
    max_frames: Annotated[Count, Field(ge=100)] = 40_000  # a match is cut off here


class Pong(PongOptions, Environment):
    @property
    def appearance(self) -> Hashable:
        return self.objects, self.background, self.wall_colour, self.ball_colours


AnyEnvironment = Annotated[SerializeAsAny[Environment], dispatch(ENVIRONMENTS, "id", Environment)]
parse_environment = TypeAdapter[Environment](AnyEnvironment).validate_python
