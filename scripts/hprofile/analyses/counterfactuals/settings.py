"""An entry under a study's `hypotheses` (Atrey et al. 2020, section 4). See docs/reference/counterfactuals.md."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from hprofile.config.base import Count, Name, Natural, Positive, Settings, Several
from hprofile.config.interventions import AnyIntervention, AnyRegion, Prediction
from hprofile.config.methods import AnyMethod
from hprofile.config.study import Study
from hprofile.errors import unknown

CONTROL, REWARD = "control", "reward"

_PERTURBATION = {"type": "perturbation", "mask_sigma": 2, "frames": "all"}
SALIENCY: dict[str, dict[str, Any]] = {
    "jacobian": {"type": "jacobian"},
    "perturbation_actor": _PERTURBATION | {"layer": "outputs"},
    "perturbation_critic": _PERTURBATION | {"layer": "value"},
    "object": {"type": "object", "fill": 0},
}


def _by_name(defaults: Callable[[str], Mapping[str, Any]]) -> BeforeValidator:
    """Accept a name, a list of names, or names with their options. An entry starts from its name's defaults."""

    def complete(entries: Any) -> Any:
        entries = [entries] if isinstance(entries, str) else entries
        if isinstance(entries, list):
            entries = dict.fromkeys(map(str, entries))
        if not isinstance(entries, Mapping):
            return entries
        completed = dict(entries)
        for name, entry in entries.items():
            if entry is None or isinstance(entry, Mapping):
                base, entry = defaults(name), entry or {}
                completed[name] = {**base, **entry} if entry.get("type", base["type"]) == base["type"] else entry
        return completed

    return BeforeValidator(complete)


def _saliency(name: str) -> Mapping[str, Any]:
    return SALIENCY.get(name, {"type": name})


def _moments(value: Any) -> Any:
    if value != "start" and (type(value) is not int or value < 1):
        raise ValueError(f"write `start`, or how many to draw from each episode, not {value!r}.")
    return value


class Protocol(Settings):
    """What is played and read: all that the experiment's job depends on.

    Attributes:
        region: The box over which saliency is read.
        interventions: A list of types, or names with their options.
        saliency: A list of methods, or names with their options. The default is the paper's four.
        episodes: The episodes from which moments are drawn.
        moments: How many are drawn from each episode, or `start`.
        max_steps: The part of an episode from which they are drawn.
        steps: How long play goes on after a moment. `measure: reward` needs some.
        every: The steps between two readings of saliency.
        observe: Whether saliency and distance are also read along the unaltered episodes.
        seed: The seed of the episodes and of the draws.
    """

    region: AnyRegion
    interventions: Annotated[dict[Name, AnyIntervention], _by_name(lambda name: {"type": name}), Field(min_length=1)]
    saliency: Annotated[dict[Name, AnyMethod], _by_name(_saliency), Field(min_length=1, validate_default=True)] = (
        dict.fromkeys(SALIENCY)  # type: ignore[assignment]
    )
    episodes: Annotated[Count, Field(ge=2)] = 50
    moments: Annotated[int | Literal["start"], BeforeValidator(_moments)] = 5
    max_steps: Count = 1000
    steps: Natural = 0
    every: Count = 1
    observe: bool = False
    seed: Natural = 0

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if CONTROL in self.interventions or REWARD in self.saliency:
            raise ValueError(f"no intervention may be called {CONTROL!r}, and no saliency method {REWARD!r}.")
        types = dict.fromkeys(method["type"] for method in SALIENCY.values())
        for name, method in self.saliency.items():
            if method.type not in types:
                raise ValueError(f"saliency.{name}: {unknown('type', method.type, types)}")
        for name, intervention in self.interventions.items():
            if intervention.region not in ("", self.region.type):
                raise ValueError(f"interventions.{name}: {intervention.type} needs `region: {intervention.region}`.")
        if self.observe and not self.region.has_distance:
            raise ValueError(f"observe: it sets saliency against distance, which a {self.region.type} region lacks.")
        return self


class Hypothesis(Protocol):
    """A protocol, with the claim that it tests and what that claim predicts.

    Attributes:
        concepts: What is salient, in your words.
        representation: What the agent would then have learned.
        behavior: What it would then do.
        measure: What the verdict is about.
        prediction: What the interventions should do to that measure.
        smallest_effect: The least change of interest, as a part of the control's value.
        confidence: The level of the intervals.
        environments: The games that it is about. The default is all of the study's.
    """

    concepts: str
    representation: str
    behavior: str
    measure: Literal["saliency", "reward"] = "saliency"
    prediction: Prediction
    smallest_effect: Positive
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    environments: Several[str] | None = None

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        if self.measure == REWARD and not self.steps:
            raise ValueError("steps: `measure: reward` needs some steps to be played after the intervention.")
        return self

    @property
    def statement(self) -> str:
        """The claim in the paper's own form."""
        return (
            f"{{{self.concepts}}} salient ⟹ the agent has learned to {{{self.representation}}},"
            f" resulting in {{{self.behavior}}}"
        )

    def protocol(self) -> dict[str, Any]:
        """Return the settings that decide what is played.

        Rewording a hypothesis or its prediction plays nothing again.
        """
        judged = {"interventions": {"__all__": {"kind", "prediction"}}}
        return self.model_dump(mode="json", include=set(Protocol.model_fields), exclude=judged)

    def covers(self, environment: str) -> bool:
        """Return whether the hypothesis is about this environment."""
        return self.environments is None or environment in self.environments


def hypotheses_of(study: Study) -> Mapping[str, Hypothesis]:
    """Return the study's hypotheses, by name."""
    return cast(Mapping[str, Hypothesis], study.hypotheses)
