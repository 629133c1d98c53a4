"""A study's `reliance`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from hprofile.config.base import Colour, Count, CountOrAll, Natural, Seeds, Settings, Several, omit_if_default

Proportion = Annotated[float, Field(gt=0, lt=1)]
Intervention = Annotated[
    Literal["hide", "recolour", "freeze"], BeforeValidator(lambda name: "recolour" if name == "recolor" else name)
]


class Reliance(Settings):
    """Which objects are taken away, in which ways, and how large a loss has to be to matter.

    Attributes:
        objects: Objects, groups, or `all`. By default each object, but vector features by group if there are over 12.
        interventions: What is done to an object in a picture. A vector's features are held at their means.
        colour: The colour for `recolour`.
        checkpoints: How many are tested, evenly spaced and ending with the last, or `all`.
        seeds: The agents to test. The default is all of the study's.
        episodes: The games of the first round. The default is the evaluation's.
        max_episodes: Games are doubled up to this while a verdict is unclear. The default is `episodes` if that is
            given, and else eight times the evaluation's.
        max_steps: The step at which a game is cut off. The default is the evaluation's.
        replays: The games in which actions are compared.
        smallest_loss: The least that matters, as a part of what the agent gains over playing without skill.
        confidence: The level of the intervals.
    """

    objects: Several[str] | None = None
    interventions: Several[Intervention] = ["hide", "recolour", "freeze"]  # noqa: RUF012
    colour: Colour = (255, 255, 255)
    checkpoints: CountOrAll = 1
    seeds: Seeds | None = None
    episodes: Annotated[Count, Field(ge=2)] | None = None
    max_episodes: Count | None = omit_if_default(None)
    max_steps: Count | None = None
    replays: Annotated[Natural, Field(ge=1)] = 3
    smallest_loss: Proportion = 0.2
    confidence: Proportion = 0.95


def rounds(settings: Reliance, first: int) -> list[int]:
    """List how many games have been played after each round. Each round doubles them, up to the budget.

    The default budget is four rounds. A number of `episodes` that is given without one is played and no more.
    """
    most, counts = settings.max_episodes or settings.episodes or 8 * first, [first]
    while counts[-1] < most:
        counts.append(min(2 * counts[-1], most))
    return counts
