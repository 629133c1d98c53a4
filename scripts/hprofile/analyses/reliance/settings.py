"""A study's `reliance`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer

from hprofile.config.base import Colour, Count, CountOrAll, Natural, Seeds, Settings, Several
from hprofile.config.environments import Environment
from hprofile.errors import unknown
from hprofile.user_code import name_of

RESAMPLE, BLANK = "resample", "blank"
IN_STEP = "resample_in_step"  # from a donor that starts with the episode, so that a cue shows at its usual time
VARY = "vary"  # what never varies is moved in its picture, or drawn from its space
EXTRAS = ("freeze", "recolour", "zero", "noise")
_ALWAYS_PLAYED = (RESAMPLE, BLANK, "hide")
BUDGET_WITH_IMAGES, BUDGET_WITHOUT = 400_000, 2_000_000  # steps
DEFAULT_STEP_LIMIT = 27_000

Proportion = Annotated[float, Field(gt=0, lt=1)]


def _interventions(given: Any) -> list[Any]:
    listed = [
        "recolour" if one == "recolor" else one for one in (given if isinstance(given, list | tuple) else [given])
    ]
    for one in listed:
        if not (callable(one) or one in (*EXTRAS, *_ALWAYS_PLAYED) or (isinstance(one, str) and ":" in one)):
            raise ValueError(unknown("value", one, (*EXTRAS, *_ALWAYS_PLAYED)))
    return listed


Interventions = Annotated[
    list[Any], BeforeValidator(_interventions), PlainSerializer(lambda given: list(map(name_of, given)))
]


class Reliance(Settings):
    """Which objects are ablated, how many steps that may take, and how large a loss has to be to matter.

    Attributes:
        objects: Objects, groups, `background` or `all`. By default each object and the background, but an environment's
            vector features by group if there are over 12.
        interventions: What is played beside resampling and blanking, without deciding a verdict: `freeze`, `recolour`,
            `zero`, `noise`, or a function as `file.py:name`.
        colour: The colour for `recolour`.
        checkpoints: How many get the whole test, evenly spaced and ending with the last, or `all`.
        earlier_checkpoints: How many earlier ones are tested for what the last one needs, to say since when it does.
        seeds: The agents to test. The default is all of the study's.
        budget: The steps after which a checkpoint gets no further rounds. A condition's first round is always played.
            The default is 400,000 with images, and 2 million without.
        episodes: Those of a condition's first round. The default is what fits a 400th of the budget, from 8 to 500.
        max_episodes: The most of a condition. The default is 32 times the first round.
        max_steps: The step at which an episode is truncated. The default is the evaluation's.
        replays: The episodes in which actions are compared.
        smallest_loss: The least that matters, as a part of the skill.
        confidence: The level of the intervals.
        sufficient: Whether a smallest sufficient set is sought. By default it is if that takes at most half a budget.
        keep: The part of the skill that such a set keeps.
    """

    objects: Several[str] | None = None
    interventions: Interventions = []  # noqa: RUF012
    colour: Colour = (255, 255, 255)
    checkpoints: CountOrAll = 1
    earlier_checkpoints: Natural = 3
    seeds: Seeds | None = None
    budget: Count | None = None
    episodes: Annotated[Count, Field(ge=2)] | None = None
    max_episodes: Annotated[Count, Field(ge=2)] | None = None
    max_steps: Count | None = None
    replays: Natural = 3
    smallest_loss: Proportion = 0.2
    confidence: Proportion = 0.95
    sufficient: bool | None = None
    keep: Annotated[float, Field(gt=0, le=1)] = 0.9

    @property
    def extras(self) -> dict[str, Any]:
        """The further interventions, by their names in tables."""
        return {name_of(one): one for one in self.interventions if one not in _ALWAYS_PLAYED}

    @property
    def step_limit(self) -> int:
        """The step at which an episode is truncated."""
        return self.max_steps or DEFAULT_STEP_LIMIT

    def budget_in(self, environment: Environment) -> int:
        """Return the budget in steps. Pictures are slower to play and to see."""
        return self.budget or (BUDGET_WITH_IMAGES if environment.has_images else BUDGET_WITHOUT)
