"""An environment's `ablate`, and the arguments of `hprofile.Ablate`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from hprofile.config.base import Fraction, Settings, Several
from hprofile.errors import HProfileError, unknown

BACKGROUND = "background"  # all that has no label


class TrainingAblation(Settings):
    """The objects that are taken from an agent in a part of its training episodes. A bare list is the `objects`.

    Attributes:
        objects: Their names, or `background`. They are ablated together, from one donor.
        probability: The part of the episodes in which they are ablated.
        intervention: Whether they come from an earlier episode, or are hidden in a picture and held at their means in
            a vector.
    """

    objects: Several[str]
    probability: Fraction = 0.5
    intervention: Literal["resample", "blank"] = "resample"

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def check_names(self, objects: Sequence[str]) -> None:
        """Refuse a name that is none of an environment's objects."""
        choices = list(dict.fromkeys([*objects, BACKGROUND]))
        for name in self.objects:
            if name not in choices:
                raise HProfileError(f"cannot ablate the {unknown('object', name, choices)}")


def _from_names(values: object) -> object:
    return {"objects": values} if isinstance(values, str | list) else values


AblationOrNames = Annotated[TrainingAblation | None, BeforeValidator(_from_names)]
