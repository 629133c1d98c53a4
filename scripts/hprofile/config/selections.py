"""An environment's `objects`: which features, colours, regions, channels or symbols each one is."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from hprofile.config.base import Channel, Colour, Natural, Settings, omit_if_default

AUTOMATIC = "auto_"  # starts the name of an object that hprofile has proposed
ONLY_INPUT = ""  # the key of an observation that is no dict


def _ascending(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] >= span[1]:
        raise ValueError(f"write [start, stop] with stop left out, as in a slice. {list(span)} is empty.")
    return span


def _features(value: object) -> object:
    return [value] if isinstance(value, int) else value


def _colours(value: object) -> object:
    one = isinstance(value, str) or (isinstance(value, Sequence) and all(isinstance(item, int) for item in value))
    return [value] if one else value


def _shorthand(value: object) -> object:
    if isinstance(value, Mapping | Settings | None):
        return value
    return {"colour": value} if isinstance(value, str) else {"features": value}


Span = Annotated[tuple[Natural, Natural], AfterValidator(_ascending)]


class Selection(Settings):
    """Which part of an observation is an object. A pixel has to meet every condition that is given.

    Attributes:
        input: The key of a dict's input. Colours and regions are by default in the first image.
        features: The indices of its features in a vector.
        colour: One colour or several.
        tolerance: How far each channel may be from that colour.
        x: Its columns, as [start, stop] with stop left out.
        y: Its rows, likewise.
        channel: Its channel in a grid of symbols. The object is the cells that are not zero there.
        value: One symbol or several in that channel. The object is then those whole cells.
    """

    input: str = ONLY_INPUT
    features: Annotated[list[Natural], BeforeValidator(_features), Field(min_length=1)] | None = None
    colour: Annotated[list[Colour], BeforeValidator(_colours)] | None = None
    tolerance: Channel = 0
    x: Span | None = None
    y: Span | None = None
    channel: Natural | None = omit_if_default(None)
    value: Annotated[list[int], BeforeValidator(_features), Field(min_length=1)] | None = omit_if_default(None)

    @property
    def of_pixels(self) -> bool:
        """Whether it chooses by colour, by place or by symbol."""
        return any((self.colour, self.x, self.y, self.channel is not None, self.value))


def _named(value: object) -> object:
    """Accept a list of names, since a labeling function's objects need nothing else."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list | tuple):
        if len(set(map(str, value))) < len(value):
            raise ValueError("the objects need distinct names.")
        return dict.fromkeys(map(str, value))
    return value or {}


Selections = Annotated[
    dict[Annotated[str, Field(min_length=1)], Annotated[Selection, BeforeValidator(_shorthand)]],
    BeforeValidator(_named),
]
