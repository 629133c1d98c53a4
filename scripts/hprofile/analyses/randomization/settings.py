"""The settings of the `randomization` check."""

from typing import Annotated

from pydantic import Field

from hprofile.analyses.some_agents import OnSomeAgents
from hprofile.config.base import Count, Fraction, Natural


class Randomization(OnSomeAgents):
    """How many random networks a profile is held against.

    Attributes:
        repeats: The number of random networks.
        tolerance: A profile that moves less than this has not moved.
        seed: The random networks' seed.
    """

    repeats: Annotated[Count, Field(ge=3)] = 10
    tolerance: Fraction = 0.05
    seed: Natural = 0
