"""How a labeled dataset is collected."""

import math
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field

from hprofile.config.base import Count, CountOrAll, Natural, Seeds, Settings, Several, omit_if_default
from hprofile.config.custom import CustomEnvironment, InspectedEnvironment
from hprofile.config.environments import Environment

Act = Literal["sample", "greedy"] | None  # None leaves each agent to act as it did in training

STEPS_WITH_IMAGES, STEPS_WITHOUT = 10_000, 64_000
BRIEF = 5  # how many times fewer steps a dataset gets that is collected at each checkpoint, or during training


class Sampling(Settings):
    """How many samples are taken, from how many steps of rollout, and by which rules.

    Attributes:
        samples: The size of the dataset. The default is 500 for observations of up to 100 features, 200 for up to
            10,000, and 50 for larger ones.
        seed: The seed of the episodes, the actions and the choice of samples.
        budget: The steps that the agents play in all. They finish each episode, and stop after a quarter of these
            steps once they have played 64. The default is 64,000, or 10,000 with images, and a fifth of that for an
            online dataset.
        span: Draw only from so many steps at the start of an episode. Without a `budget`, each agent then plays one
            episode, and more only if that gives too few samples. The default is whole episodes.
        strict: Whether a sample has to show every object in every frame, with no two meeting.
        unique: Whether no two samples may be equal.
        max_steps: How many steps one agent may take without finding a sample that `strict` and `unique` allow.
        window: The consecutive steps in a sample, for recurrent agents.
        burn_in: The steps before a window, from which a recurrent agent works out its hidden state.
    """

    samples: Annotated[Count, Field(le=1_000_000)] | None = None
    seed: Natural = 0
    budget: Count | None = None
    span: Count | None = None
    strict: bool = False
    unique: bool = False
    max_steps: Count = 20_000
    window: Annotated[Count, Field(le=1000)] = omit_if_default(8)
    burn_in: Annotated[Natural, Field(le=10_000)] = omit_if_default(24)

    def size(self, environments: Iterable[Environment]) -> int:
        """Return the number of samples, which by default is what the largest of these observations allows."""
        return self.samples or min(map(_default_samples, environments))

    def steps(self, environment: Environment, sources: int) -> int:
        """Return the steps that so many agents are to play in all."""
        if self.budget:
            return self.budget
        if self.span:
            return self.span * sources
        if isinstance(environment, CustomEnvironment) and environment.found.carried:
            return STEPS_WITH_IMAGES // 2  # labels under wrappers take several copies of the environment
        return STEPS_WITH_IMAGES if environment.has_images else STEPS_WITHOUT

    def brief(self, environment: Environment) -> Self:
        """Return these settings with a smaller budget, unless they say how long to play."""
        if self.budget or self.span:
            return self
        return self.model_copy(update={"budget": self.steps(environment, 1) // BRIEF})

    def for_environments(self, environments: Iterable[Environment]) -> Self:
        """Take `strict: true` from an environment that spells it out, unless these settings have that key too."""
        custom = [one for one in environments if isinstance(one, CustomEnvironment)]
        is_asked = any(one.strict and "strict" in one.model_fields_set for one in custom)
        if "strict" in self.model_fields_set or not is_asked:
            return self
        return self.model_copy(update={"strict": True})


def _default_samples(environment: Environment) -> int:
    if not isinstance(environment, InspectedEnvironment):  # all that are built in show large pictures
        return 50
    features = sum(map(math.prod, environment.found.shapes.values()))
    return 500 if features <= 100 else 200 if features <= 10_000 else 50


class DatasetSettings(Sampling):
    """A study's `dataset`. Its sources are named, so that adding a seed or an algorithm leaves it as it is.

    Attributes:
        algorithm: The algorithms whose agents are rolled out. It is required, except with imported agents, where the
            default is all.
        seeds: The seeds that are rolled out, as a list or a count. Of imported agents, the default is all.
        agents: The checkpoints that are rolled out. `untrained` is `first`, where that has to be step 0.
    """

    algorithm: Several[str] | None = None
    seeds: Seeds | None = None
    agents: Several[Literal["first", "untrained", "trained"]] = ["first", "trained"]  # noqa: RUF012


class Evaluation(Settings):
    """The episodes that evaluate each checkpoint.

    Attributes:
        episodes: The episodes at each checkpoint. There are at least two, so that a mean return has an error.
        max_steps: The step at which an episode is truncated. The default is ALE's own limit of 108,000 frames.
        checkpoints: How many checkpoints are evaluated. The default is all.
        seed: The seed of the episodes and of the actions.
        act: How agents choose actions in every episode. By default each acts as it did in training.
        end_stalls: Whether an Atari episode is truncated after 500 steps without a reward, in most of which the screen
            repeated itself. The test of reliance always does that.
    """

    episodes: Annotated[Count, Field(ge=2, le=10_000)] = 10
    max_steps: Count = 27_000
    checkpoints: CountOrAll = None
    seed: Natural = 0
    act: Act = omit_if_default(None)
    end_stalls: bool = omit_if_default(False)
