"""A study's `checks` and `perturbation_test`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_serializer, model_validator

from hprofile.config.base import Colour, Count, CountOrAll, Fraction, Name, Natural, Seeds, Settings, Several
from hprofile.config.order import Order


class OnSomeAgents(Settings):
    """A check that loads agents again. By default it takes the study's first seed."""

    seeds: Seeds | None = None


class Sensitivity(OnSomeAgents):
    method: str | None = None  # by default the study's first LRP
    draws: Count = 3072
    pool: Annotated[Count, Field(gt=5)] = 200  # N runs from 5 to this
    seed: Natural = 0

    @model_validator(mode="after")
    def _balanced(self) -> Self:
        base, rest = divmod(self.draws, 6)
        if rest or base < 2 or base & (base - 1):
            raise ValueError("draws must be 6 times a power of two, such as 768 or 3072: Sobol's sequence needs that.")
        return self


class Neurons(OnSomeAgents):
    method: str | None = None
    count: Annotated[Count, Field(le=12)] = 5


class Randomization(OnSomeAgents):
    repeats: Annotated[Count, Field(ge=3)] = 10
    tolerance: Fraction = 0.05  # a profile that moves less than this has not moved
    seed: Natural = 0


class Bootstrap(Settings):
    resamples: Annotated[Count, Field(ge=100)] = 9999
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.95
    seed: Natural = 0


class Checks(Settings):
    """Each is off unless it is named. `false` turns one off again."""

    baselines: Settings | None = None
    background: Settings | None = None
    bootstrap: Bootstrap | None = None
    randomization: Randomization | None = None
    datasets: Settings | None = None
    agreement: Settings | None = None
    maps: Settings | None = None
    neurons: Neurons | None = None
    sensitivity: Sensitivity | None = None
    order: Order | None = None

    def enabled(self) -> list[str]:
        return [name for name, settings in self if settings is not None]

    @model_serializer
    def _only_enabled(self) -> dict[str, Any]:
        """In a config, a check that is named with nothing after it is on."""
        return {name: getattr(self, name).plain() for name in self.enabled()}


def _switches(value: Any) -> Any:
    """A name, a list of names, or names with their options."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list):
        items = [item if isinstance(item, dict) else {str(item): True} for item in value]
        value = {name: options for item in items for name, options in item.items()}
    if not isinstance(value, dict):
        return value
    return {name: {} if on is None or on is True else on for name, on in value.items() if on is not False}


AnyChecks = Annotated[Checks, BeforeValidator(_switches)]


class Condition(Settings):
    objects: Several[str]
    colour: Colour | None = None
    hide: bool = False
    environments: Several[str] | None = None  # by default all of the study's

    @model_validator(mode="after")
    def _one_edit(self) -> Self:
        if self.hide == (self.colour is not None):
            raise ValueError("give either a 'colour' or `hide: true`.")
        return self


class PerturbationTest(Settings):
    conditions: Annotated[dict[Name, Condition], Field(min_length=1)]
    checkpoints: CountOrAll = 11

    def conditions_of(self, environment: str) -> dict[str, Condition]:
        return {
            name: c for name, c in self.conditions.items() if c.environments is None or environment in c.environments
        }
