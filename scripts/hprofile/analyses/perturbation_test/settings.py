"""A study's `perturbation_test`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hprofile.config.base import Colour, CountOrAll, Name, Settings, Several


class Condition(Settings):
    """Some objects that are given another colour, or hidden.

    Attributes:
        objects: Objects or scenery of the environments.
        colour: The colour that they take.
        hide: Whether they are hidden instead.
        environments: Where the condition applies. The default is all of the study's.
    """

    objects: Several[str]
    colour: Colour | None = None
    hide: bool = False
    environments: Several[str] | None = None

    @model_validator(mode="after")
    def _one_edit(self) -> Self:
        if self.hide == (self.colour is not None):
            raise ValueError("give either a 'colour' or `hide: true`.")
        return self


class PerturbationTest(Settings):
    """The conditions by name, and the number of checkpoints that play under them.

    Attributes:
        conditions: The conditions, by name.
        checkpoints: How many checkpoints play, evenly spread, or `all`.
    """

    conditions: Annotated[dict[Name, Condition], Field(min_length=1)]
    checkpoints: CountOrAll = 11

    def conditions_of(self, environment: str) -> dict[str, Condition]:
        """Return the conditions that apply to an environment."""
        return {
            name: c for name, c in self.conditions.items() if c.environments is None or environment in c.environments
        }
