"""How a labeled dataset is collected."""

from typing import Annotated, Literal

from pydantic import Field

from hprofile.config.base import Count, CountOrAll, Natural, Seeds, Settings, Several, omit_if_default

Act = Literal["sample", "greedy"] | None  # None leaves each agent to act as it did in training


class Sampling(Settings):
    """How many samples are taken, and from how many steps of rollout.

    Attributes:
        samples: The size of the dataset.
        seed: The seed of the episodes, the actions and the choice of samples.
        span: The steps at the start of each agent's first episode, from all over which its samples are drawn.
        max_steps: How many steps one agent may take without finding a sample.
        window: The consecutive steps in a sample, for recurrent agents.
        burn_in: The steps before a window, from which a recurrent agent works out its hidden state.
    """

    samples: Annotated[Count, Field(le=1_000_000)] = 50
    seed: Natural = 0
    span: Count = 1000
    max_steps: Count = 20_000
    window: Annotated[Count, Field(le=1000)] = omit_if_default(8)
    burn_in: Annotated[Natural, Field(le=10_000)] = omit_if_default(24)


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
