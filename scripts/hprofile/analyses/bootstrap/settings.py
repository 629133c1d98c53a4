"""The settings of the `bootstrap` check."""

from typing import Annotated

from pydantic import Field

from hprofile.config.base import Count, Natural, Settings


class Bootstrap(Settings):
    """The number of resamples, and the intervals' level.

    Attributes:
        resamples: The number of resamples.
        confidence: The level of the intervals.
        seed: The resamples' seed.
    """

    resamples: Annotated[Count, Field(ge=100)] = 9999
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.95
    seed: Natural = 0
