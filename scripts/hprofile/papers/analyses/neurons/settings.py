"""The settings of the `neurons` check."""

from typing import Annotated

from pydantic import Field

from hprofile.analyses.some_agents import OnOneLRP
from hprofile.config.base import Count


class Neurons(OnOneLRP):
    """How many of the most relevant neurons are shown.

    Attributes:
        count: The number of neurons.
    """

    count: Annotated[Count, Field(le=12)] = 5
