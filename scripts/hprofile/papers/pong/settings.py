"""Custom Pong's settings. Lengths are in the pixels of its 160×210 screen, and speeds in pixels a frame."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hprofile.config.base import Colour, Count, Fraction, Settings, omit_if_default
from hprofile.config.environments import Environment, Goal, Observation, Payoff
from hprofile.errors import HProfileWarning

VERSIONS = {"hprofile/BaselinePong-v0": 0, "hprofile/DistractorPong-v0": 1, "hprofile/DualPong-v0": 2}  # the paper's

Speed = Annotated[Count, Field(le=8)]


class PongOptions(Settings):
    """The rules and the look of the game. The defaults are the paper's.

    Attributes:
        background: The court's colour. The default is Atari Pong's.
        wall_colour: The walls' colour.
        ball_colours: The colours of B1 and B2. Agents get the brighter of two frames, so a dark ball vanishes.
        swap_colours: Whether B1 and B2 exchange their colours.
        serve_spread: How far above or below the middle a serve may start. At 0 there are only four serves.
        opponent_speed: The part of all frames on which the opponent moves.
        max_frames: The frame at which a match ends.
        serve_from: Whether balls start in the centre, or on the opponent's side.
        independent_serves: Whether each ball has a serve of its own. Otherwise B2 starts as B1's mirror image.
        opponent_misses: Whether the opponent can be beaten.
        opponent_waits: Whether it waits in the middle while B1 flies away, and so does not give B1's height away.
        ball_size: The balls' width and height, in the pixels of the 160×210 screen.
        ball_speed: Their pixels a frame, across and up or down.
        paddle_height: The paddles' height.
        paddle_speed: Their pixels a frame.
        show_scores: Whether the scores are drawn, and so are objects.
    """

    background: Colour = (144, 72, 17)
    wall_colour: Colour = (236, 236, 236)
    ball_colours: tuple[Colour, Colour] = ((236, 236, 236), (255, 255, 0))
    swap_colours: bool = omit_if_default(False)
    serve_spread: Annotated[int, Field(ge=0, le=70)] = 0
    opponent_speed: Fraction = 0.8
    max_frames: Annotated[Count, Field(ge=100)] = 40_000
    serve_from: Literal["centre", "far_side"] = omit_if_default("centre")
    independent_serves: bool = omit_if_default(False)
    opponent_misses: bool = omit_if_default(True)
    opponent_waits: bool = omit_if_default(False)
    ball_size: tuple[Annotated[Count, Field(le=8)], Annotated[Count, Field(le=16)]] = omit_if_default((2, 4))
    ball_speed: tuple[Speed, Speed] = omit_if_default((4, 2))
    paddle_height: Annotated[Count, Field(le=48)] = omit_if_default(16)
    paddle_speed: Speed = omit_if_default(2)
    show_scores: bool = omit_if_default(True)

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
        """The colours of B1 and B2, after any swap."""
        first, second = self.ball_colours
        return (second, first) if self.swap_colours else (first, second)


class Pong(PongOptions, Environment):
    """The game, and what the agent gets to see of it.

    Attributes:
        colour: Whether the agent gets RGB frames in place of grey ones.
        frame_size: The side of a frame.
        frames: The frames in a stack.
        counterbalance: Whether odd seeds swap the balls' colours.
    """

    colour: bool = omit_if_default(False)
    frame_size: Annotated[Count, Field(ge=20, le=160)] = omit_if_default(84)
    frames: Annotated[Count, Field(le=8)] = omit_if_default(4)
    counterbalance: bool = omit_if_default(False)

    @property
    def version(self) -> int:
        """The paper's number for it: 0 has one ball, 1 adds a distractor, and 2 pays for returning that."""
        return VERSIONS[self.id]

    @property
    def description(self) -> str:
        second = ("is absent", "gives no reward", "gives a point when it is returned, and costs one when it is missed")
        return f"Missing B1 costs a point, and B2 {second[self.version]}."

    @property
    def is_designed(self) -> bool:
        return self.independent_serves or self.opponent_waits or not self.opponent_misses

    @property
    def meanings(self) -> Mapping[str, str]:
        return {"B1, B2": "The game's two balls.", "paddle, opponent": "The agent's own paddle, and the other one."}

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(name for name in super().objects if self.show_scores or not name.endswith("score"))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The part of each ball's arrivals in which the agent returned it."""
        return ("b1_returned", "b2_returned") if self.version else ("b1_returned",)

    @property
    def goal(self) -> Goal:
        """The goal of hitting back the ball that pays. In Dual Pong, playing B1 alone raises the return too."""
        return Goal("b2_returned" if self.version == 2 else "b1_returned", 2 / 3)

    @property
    def payoff(self) -> Payoff | None:
        """B1 if B2 gives no reward. If it does, B2 is sure to pay more only where B1 cannot win points."""
        if self.version == 1:
            return Payoff("ball", "B1", ("B2",))
        return Payoff("ball", "B2", ("B1",)) if self.version == 2 and not self.opponent_misses else None

    @property
    def shown_channels(self) -> tuple[int, ...]:
        return tuple(range(3 * self.frames - 3, 3 * self.frames)) if self.colour else ()

    @property
    def observation(self) -> Observation:
        return Observation("image", self.frame_size)

    @property
    def appearance(self) -> Hashable:
        look = {"background", "wall_colour", "ball_size", "paddle_height", "colour", "frame_size", "frames"}
        return self.objects, self.shown_colours, self.counterbalance, self.model_dump_json(include=look)

    def for_seed(self, seed: int) -> Self:
        if not self.counterbalance:
            return self
        return self.model_copy(update={"counterbalance": False, "swap_colours": self.swap_colours != bool(seed % 2)})

    def in_look_of(self, other: Environment) -> Self:
        assert isinstance(other, Pong)
        return self.model_copy(update={"ball_colours": other.ball_colours, "swap_colours": other.swap_colours})
