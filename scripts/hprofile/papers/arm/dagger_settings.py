"""An entry under `algorithms` with `type: dagger`."""

from typing import Annotated, Literal

from pydantic import Field

from hprofile.config.algorithms import Algorithm, EnvCount
from hprofile.config.base import Count, Fraction, Natural, Positive, omit_if_default


class DAggerSettings(Algorithm):
    """The settings of imitation by DAgger, for the arm's tasks. It learns from a teacher, and not from reward.

    Attributes:
        n_steps: The steps of each environment in a round. Every step stays in memory, at 38 kB.
        vision_steps: The gradient steps of the whole network after each round.
        gradient_steps: The further ones, with the image encoder frozen.
        batch_size: The samples in one of those further steps.
        noise: The standard deviation of the actions, in training and after it.
        ortho_init: Whether the network starts as in SB3's PPO, with orthogonal weights and biases of 0.
        shift: The most pixels by which a training image is rolled sideways. In the car task that keeps its meaning.
        teaching: The fraction of the run over which the teacher's part of the moves falls from all to none.
    """

    network: Literal["visuomotor"] = "visuomotor"
    steps: Annotated[Count, Field(le=200_000)] = 30_720
    n_envs: EnvCount = 32
    n_steps: Count = 32
    learning_rate: Positive = 2e-3
    precision: Literal["float32"] = omit_if_default("float32")
    vision_steps: Count = 80
    gradient_steps: Natural = 800
    batch_size: Count = 128
    noise: Positive = 0.05
    ortho_init: bool = omit_if_default(False)
    shift: Natural = omit_if_default(0)
    teaching: Annotated[Fraction, Field(gt=0)] = omit_if_default(2 / 3)

    @property
    def steps_per_update(self) -> int:
        return self.n_envs * self.n_steps

    @property
    def has_constant_schedules(self) -> bool:
        return False  # the teacher's share of the actions falls over the run
