"""An entry under `algorithms`. Names are SB3's; defaults are Appendix F's, then RL Zoo's for Atari."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from hprofile.config.base import Count, Fraction, Natural, Positive, Settings, dispatch, omit_if_default
from hprofile.errors import HProfileError
from hprofile.registry import ALGORITHMS, NETWORKS

EnvCount = Annotated[Count, Field(le=10_000)]


class Checkpoints(Settings):
    """How many checkpoints a run saves, and how they are spaced.

    Attributes:
        count: The number of checkpoints, with step 0. Each is rounded up to an update, and equal ones are merged.
        spacing: Whether their gaps are equal, or grow.
        first: The first step after 0 of a geometric grid. The default is 1% of the run.
    """

    count: Annotated[Count, Field(ge=2, le=100_000)] = 21
    spacing: Literal["even", "geometric"] = "even"
    first: Count | None = None

    @model_validator(mode="after")
    def _first_is_used(self) -> Self:
        if self.first and self.spacing == "even":
            raise ValueError("'first' only applies to `spacing: geometric`.")
        return self


class Decay(Settings):
    """A learning rate that is constant until `remaining` of the run is left, and then decays linearly (Appendix F).

    Attributes:
        remaining: The fraction of the run over which the learning rate decays.
        to: The learning rate at the end.
    """

    remaining: Annotated[Fraction, Field(gt=0)]
    to: Annotated[float, Field(ge=0)] = 1e-7


class Algorithm(Settings):
    """The settings that all algorithms have.

    Attributes:
        type: `a2c`, `ppo`, `dqn`, `qrdqn` or `dagger`.
        network: `nature`, `small` or `tiny` for images, `grid` for MinAtar, `mlp` for vectors, `visuomotor` for the
            arm, or `file.py:NAME`.
        input_gain: A factor on the image. A few small sprites on black are otherwise too faint to learn from fast.
        steps: The environment steps, summed over the parallel environments.
        checkpoints: Which steps are saved.
        schedule: The schedule of the learning rate, and of PPO's clip range.
        decay: A late decay of the learning rate alone, in place of a linear schedule.
        n_envs: The number of parallel environments.
        learning_rate: The optimiser's step size at the start.
        gamma: The discount factor.
        precision: The arithmetic of the hidden layers in training. Weights and analyses stay in float32.
    """

    type: str
    network: str = "nature"
    input_gain: Positive = 1
    steps: Annotated[Count, Field(le=10**12)] = 10_000_000
    checkpoints: Checkpoints = Checkpoints()
    schedule: Literal["constant", "linear"] = "constant"
    decay: Decay | None = None
    n_envs: EnvCount
    learning_rate: Positive
    gamma: Fraction = 0.99
    precision: Literal["float32", "bfloat16"] = omit_if_default("float32")

    @field_validator("network")
    @classmethod
    def _known_network(cls, name: str) -> str:
        try:
            NETWORKS[name]
        except HProfileError as error:
            raise ValueError(str(error)) from None
        return name

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if (self.checkpoints.first or 0) >= self.steps:
            raise ValueError("checkpoints.first must be less than steps.")
        if self.decay and self.schedule == "linear":
            raise ValueError("'decay' needs `schedule: constant`, since a linear schedule has its own.")
        if self.input_gain != 1 and self.network == "visuomotor":
            raise ValueError("'input_gain' does not apply to the visuomotor network, which scales images to ±1.")
        if self.schedule == "linear" and self.steps <= self.steps_per_update:
            raise ValueError(
                f"steps must exceed one update's {self.steps_per_update:,}: a linear schedule makes its last update"
                " at a learning rate of 0, so the weights would never change."
            )
        return self

    @property
    def steps_per_update(self) -> int:
        """The environment steps between two updates of the weights."""
        raise NotImplementedError

    @property
    def has_constant_schedules(self) -> bool:
        """Whether nothing in training depends on the run's length."""
        return self.schedule == "constant" and not self.decay

    def grid(self) -> list[int]:
        """List the checkpoints' steps. Weights only change at an update, so each is rounded up to one."""
        later = self.checkpoints.count - 1
        if self.checkpoints.spacing == "even" or later == 1:
            wanted = [self.steps * i / later for i in range(1, later)]
        else:
            first = self.checkpoints.first or self.steps / 100
            wanted = [first * (self.steps / first) ** (i / (later - 1)) for i in range(later - 1)]
        unit = self.steps_per_update
        return sorted({math.ceil(round(step) / unit) * unit for step in [0, *wanted, self.steps]})


class OnPolicy(Algorithm):
    """The settings that A2C and PPO share.

    Attributes:
        n_steps: The steps of each environment between two updates.
        ent_coef: The weight of the entropy bonus.
        max_grad_norm: The norm to which gradients are clipped.
        mean_init: The visuomotor network's action means before training.
    """

    n_envs: EnvCount = 100
    n_steps: Count
    ent_coef: Annotated[float, Field(ge=0)] = 0.01
    max_grad_norm: Positive = 0.5
    mean_init: Annotated[float, Field(gt=-1, lt=1)] = 0

    @model_validator(mode="after")
    def _mean_init_is_used(self) -> Self:
        if self.mean_init and self.network != "visuomotor":
            raise ValueError("'mean_init' only applies to `network: visuomotor`.")
        return self

    @property
    def steps_per_update(self) -> int:
        return self.n_envs * self.n_steps


class A2C(OnPolicy):
    """The settings of advantage actor-critic.

    Attributes:
        vf_coef: The weight of the value loss.
        gae_lambda: The λ of the advantage estimate.
        optimizer: RMSprop as in TensorFlow, or Adam.
    """

    n_steps: Count = 5
    learning_rate: Positive = 7e-4
    vf_coef: Positive = 0.25
    gae_lambda: Fraction = 1.0
    optimizer: Literal["rmsprop", "adam"] = "rmsprop"


class PPO(OnPolicy):
    """The settings of proximal policy optimisation.

    Attributes:
        vf_coef: The weight of the value loss.
        gae_lambda: The λ of the advantage estimate.
        n_epochs: The passes over each rollout.
        batch_size: The samples in a gradient step.
        clip_range: How far an action's probability ratio may move from 1.
        target_kl: The KL divergence at which an update stops early.
    """

    schedule: Literal["constant", "linear"] = "linear"
    n_steps: Count = 128
    learning_rate: Positive = 2.5e-4
    gamma: Fraction = 0.98
    vf_coef: Positive = 0.5
    gae_lambda: Fraction = 0.95
    n_epochs: Count = 4
    batch_size: Annotated[Count, Field(ge=2)] = 256
    clip_range: Positive = 0.1
    target_kl: Positive | None = None

    @model_validator(mode="after")
    def _can_normalise_advantages(self) -> Self:
        if self.steps_per_update < 2:
            raise ValueError("n_envs × n_steps must be at least 2, to normalise advantages.")
        return self


class DQN(Algorithm):
    """The settings of deep Q-learning.

    Attributes:
        buffer_size: The steps that the replay buffer holds.
        learning_starts: The steps of random play before the first update.
        batch_size: The samples in a gradient step.
        train_freq: The steps between two updates.
        gradient_steps: The gradient steps in an update.
        target_update_interval: The steps between two copies to the target network.
        exploration_fraction: The fraction of the run over which ε decays.
        exploration_final_eps: The final ε.
    """

    n_envs: EnvCount = 1
    learning_rate: Positive = 1e-4
    buffer_size: Count = 100_000
    learning_starts: Natural = 100_000
    batch_size: Count = 32
    train_freq: Count = 4
    gradient_steps: Count = 1
    target_update_interval: Count = 1000
    exploration_fraction: Annotated[Fraction, Field(gt=0)] = 0.1
    exploration_final_eps: Fraction = 0.01

    @property
    def steps_per_update(self) -> int:
        return self.n_envs * self.train_freq

    @property
    def has_constant_schedules(self) -> bool:
        return False  # ε decays over a fraction of the run

    @model_validator(mode="after")
    def _starts_learning(self) -> Self:
        if self.learning_starts >= self.steps:
            raise ValueError(
                f"learning_starts ({self.learning_starts:,}) must be less than steps ({self.steps:,}),"
                " or the weights never change."
            )
        return self


class QRDQN(DQN):
    """The settings of deep Q-learning with quantile regression.

    Attributes:
        n_quantiles: The quantiles of each action's return.
    """

    n_quantiles: Count = 50
    learning_rate: Positive = 5e-5
    learning_starts: Natural = 50_000
    batch_size: Count = 64
    target_update_interval: Count = 10_000
    exploration_fraction: Annotated[Fraction, Field(gt=0)] = 0.025


AnyAlgorithm = Annotated[SerializeAsAny[Algorithm], dispatch(ALGORITHMS, "type", Algorithm)]
