"""The settings of the `sensitivity` check."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hprofile.analyses.some_agents import OnOneLRP
from hprofile.config.base import Count, Natural


class Sensitivity(OnOneLRP):
    """The number of draws of q and N, and the size of the pool that the N samples come from.

    Attributes:
        draws: The pairs of q and N. It is 6 times a power of two.
        pool: The samples that the first N are taken from. N runs from 5 to this.
        seed: The draws' seed.
    """

    draws: Count = 3072
    pool: Annotated[Count, Field(gt=5)] = 200
    seed: Natural = 0

    @model_validator(mode="after")
    def _balanced(self) -> Self:
        base, rest = divmod(self.draws, 6)
        if rest or base < 2 or base & (base - 1):
            raise ValueError("draws must be 6 times a power of two, such as 768 or 3072: Sobol's sequence needs that.")
        return self
