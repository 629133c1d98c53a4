"""A study's `reliance`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from hprofile.config.base import Colour, Count, CountOrAll, Natural, Seeds, Settings, Several, added

Proportion = Annotated[float, Field(gt=0, lt=1)]
Intervention = Annotated[
    Literal["hide", "recolour", "freeze"], BeforeValidator(lambda name: "recolour" if name == "recolor" else name)
]


class Reliance(Settings):
    """Which objects are taken away, in which ways, and how large a loss has to be to matter."""

    objects: Several[str] | None = None  # objects and groups, or `all`
    interventions: Several[Intervention] = ["hide", "recolour", "freeze"]  # noqa: RUF012  # of objects in a picture
    colour: Colour = (255, 255, 255)
    checkpoints: CountOrAll = 1
    seeds: Seeds | None = None  # by default all of the study's
    episodes: Annotated[Count, Field(ge=2)] | None = None  # by default the evaluation's, as is max_steps
    max_episodes: Count | None = added(None)  # up to which games are added while a verdict is unclear
    max_steps: Count | None = None
    replays: Annotated[Natural, Field(ge=1)] = 3  # the games in which actions are compared
    smallest_loss: Proportion = 0.2  # that matters, as a part of what the agent gains over playing without skill
    confidence: Proportion = 0.95


def rounds(settings: Reliance, first: int) -> list[int]:
    """List how many games have been played after each round. Each round doubles them, up to the budget.

    The default budget is four rounds. A number of `episodes` that is given without one is played and no more.
    """
    most, counts = settings.max_episodes or settings.episodes or 8 * first, [first]
    while counts[-1] < most:
        counts.append(min(2 * counts[-1], most))
    return counts
