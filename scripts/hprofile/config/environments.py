"""An entry under `environments`."""

from typing import Annotated

from pydantic import Field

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


class PongOptions(Settings):
    background: Colour = (144, 72, 17)  # Atari Pong's
    ball_colours: tuple[Colour, Colour] = ((236, 236, 236), (255, 255, 0))  # B1 and B2
    opponent_speed: Fraction = 0.8  # the part of all frames on which it moves; at 1 it never misses
    max_frames: Annotated[Count, Field(ge=100)] = 40_000  # a match is cut off here


class Pong(PongOptions, Environment):
    pass


AnyEnvironment = Annotated[Environment, dispatch(ENVIRONMENTS, "id", Environment)]
