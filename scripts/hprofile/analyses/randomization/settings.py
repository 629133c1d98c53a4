"""The settings of the `randomization` check."""

from typing import Annotated

from pydantic import Field

from hprofile.analyses.some_agents import OnSomeAgents
from hprofile.config.base import Count, Fraction, Natural


class Randomization(OnSomeAgents):
    """How many random networks a profile is held against."""

    repeats: Annotated[Count, Field(ge=3)] = 10
    tolerance: Fraction = 0.05  # a profile that moves less than this has not moved
    seed: Natural = 0
