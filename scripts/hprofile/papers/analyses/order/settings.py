"""The `order` check: when attention to each object rises (section 4.2)."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from hprofile.config.base import Fraction, Settings

# The paper's stages in Pong, earliest first. `ball` is Atari Pong's.
STAGES = {
    "scores": ("score", "opponent_score"),
    "balls": ("B1", "B2", "ball"),
    "opponent": ("opponent",),
    "paddle": ("paddle",),
}


class Order(Settings):
    """The smallest gain in share that counts as a rise.

    Attributes:
        min_rise: A share that gains less than this has not risen.
    """

    min_rise: Annotated[Fraction, Field(gt=0)] = 0.05


def stages_of(objects: Collection[str]) -> dict[str, str]:
    """Return each object's stage in the paper's order, if these are Pong's objects."""
    found = {name: stage for stage, members in STAGES.items() for name in members if name in objects}
    return found if len(found) == len(objects) and set(found.values()) == STAGES.keys() else {}
