"""The settings of the `payoff` check."""

from typing import Annotated

from pydantic import Field

from hprofile.config.base import Count, Natural, Settings


class Payoff(Settings):
    """How much each scripted player plays.

    Attributes:
        episodes: The episodes of each player.
        max_steps: The step at which an episode is cut off.
        seed: The episodes' seed.
    """

    episodes: Annotated[Count, Field(ge=2, le=1000)] = 20
    max_steps: Annotated[Count, Field(le=100_000)] = 600
    seed: Natural = 0
