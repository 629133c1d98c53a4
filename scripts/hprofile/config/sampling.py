"""How a labeled dataset is collected."""

from typing import Annotated, Literal

from pydantic import Field

from hprofile.config.base import Count, CountOrAll, Natural, Seeds, Settings, Several, added
from hprofile.config.environments import AnyEnvironment

Act = Literal["sample", "greedy"] | None  # None leaves each agent to act as it did in training


class Sampling(Settings):
    """How many samples are taken, and from how much play."""

    samples: Annotated[Count, Field(le=1_000_000)] = 50
    seed: Natural = 0
    span: Count = 1000  # steps at the start of each agent's first game, from all over which its samples are drawn
    max_steps: Count = 20_000  # that one agent may play without finding a sample
    window: Annotated[Count, Field(le=1000)] = added(8)  # the steps in a sample, for agents with memory
    burn_in: Annotated[Natural, Field(le=10_000)] = added(24)  # the steps before those that give their starting state


class Collection(Sampling):
    """The arguments of `hprofile.collect`."""

    environment: AnyEnvironment


class DatasetSettings(Sampling):
    """A study's `dataset`. Its sources are named, so that adding a seed or an algorithm leaves it as it is."""

    algorithm: Several[str] | None = None  # with imported agents, by default all of the study's
    seeds: Seeds | None = None  # of imported agents, by default all
    agents: Several[Literal["first", "untrained", "trained"]] = ["first", "trained"]  # noqa: RUF012


class Evaluation(Settings):
    """The games that score each checkpoint."""

    episodes: Annotated[Count, Field(ge=2, le=10_000)] = 10  # full games at each checkpoint; one would give no error
    max_steps: Count = 27_000  # a game is cut off here; ALE's own limit of 108,000 frames
    checkpoints: CountOrAll = None
    seed: Natural = 0
    act: Act = added(None)
