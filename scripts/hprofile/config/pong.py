"""Custom Pong's settings."""

import warnings
from collections.abc import Hashable
from typing import Annotated, Self

from pydantic import Field, model_validator

from hprofile.config.base import Colour, Count, Fraction, Settings, added
from hprofile.config.environments import Environment
from hprofile.errors import HProfileWarning


class PongOptions(Settings):
    background: Colour = (144, 72, 17)  # Atari Pong's
    wall_colour: Colour = (236, 236, 236)
    ball_colours: tuple[Colour, Colour] = ((236, 236, 236), (255, 255, 0))  # B1 and B2
    swap_colours: bool = added(False)
    serve_spread: Annotated[int, Field(ge=0, le=70)] = 0  # how far above or below the centre a serve may start
    opponent_speed: Fraction = 0.8  # the part of all frames on which it moves; at 1 it never misses
    max_frames: Annotated[Count, Field(ge=100)] = 40_000  # a match is cut off here

    @model_validator(mode="after")
    def _balls_show(self) -> Self:
        for colour in self.ball_colours:
            if all(ball <= behind for ball, behind in zip(colour, self.background, strict=True)):
                message = (
                    f"an agent cannot see a moving ball of colour {list(colour)} on the background"
                    f" {list(self.background)}: it gets the brighter of two frames. Make the ball brighter."
                )
                warnings.warn(message, HProfileWarning, stacklevel=1)
        return self

    @property
    def shown_colours(self) -> tuple[Colour, Colour]:
        """B1's and B2's, after any swap."""
        first, second = self.ball_colours
        return (second, first) if self.swap_colours else (first, second)


class Pong(PongOptions, Environment):
    @property
    def appearance(self) -> Hashable:
        return self.objects, self.background, self.wall_colour, self.shown_colours
