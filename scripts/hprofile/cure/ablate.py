"""`Ablate`: a wrapper under which an agent trains without a shortcut."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

import gymnasium as gym

from hprofile.config.ablation import TrainingAblation
from hprofile.config.arguments import Objects
from hprofile.config.base import validate
from hprofile.config.custom import Stack
from hprofile.cure.ablate_vector import AblateVectorEnv
from hprofile.cure.ablator import Ablator, Spaces, described
from hprofile.environments.custom.making import restart_lives
from hprofile.environments.custom.trial import find_stacks, may_stack, random_action, random_steps
from hprofile.environments.object_env import Info, Step
from hprofile.errors import HProfileError
from hprofile.interventions.schedule import LONGEST_DONOR
from hprofile.user_code import resolve


class Ablate(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Ablate some objects in a part of an environment's episodes, as `reliance` does. Only the observations change.

    Donors are earlier episodes of the same environment. `reset(seed=)` seeds the wrapper and drops them, and then one
    episode of random actions is played to have a first. Around a vector environment, of Gymnasium or of
    Stable-Baselines3, the result is a wrapper of that kind, and each environment's first episode is unaltered instead.

    Args:
        env: An environment or a vector environment. VecNormalize and VecFrameStack go around the result.
        ablated: The names of the objects to ablate, or "background". They share a donor.
        objects: As for `collect`, in the observations that `env` gives. It cannot be "auto".
        probability: The part of the episodes in which they are ablated. Below 1 they keep some of their information.
        intervention: "resample" takes them from a donor. "blank" hides them in a picture, and holds them at their
            means in a vector.
        labels: A function from a frame to its objects' masks, as for `collect`.
        channels: Whether images have their channels "first" or "last", where their shape does not tell.

    Raises:
        HProfileError: If a name is none of the objects, or the objects do not fit the observations.

    Example:
        >>> import gymnasium as gym
        >>> import hprofile
        >>> objects = {"cart": [0, 1], "pole": [2, 3]}
        >>> env = hprofile.Ablate(gym.make("CartPole-v1"), ["cart"], objects=objects, probability=1)
        >>> shown, own = env.reset(seed=0)[0], gym.make("CartPole-v1").reset(seed=0)[0]
        >>> (shown == own).tolist()
        [False, False, True, True]
    """

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(env, gym.vector.VectorEnv):
            return AblateVectorEnv(env, _ablators(Spaces(env.single_observation_space, env), *args, **kwargs))
        if hasattr(env, "step_wait"):
            from hprofile.cure.ablate_sb3 import AblateVecEnv  # brings in SB3

            return AblateVecEnv(env, _ablators(Spaces(env.observation_space, env), *args, **kwargs))
        return super().__new__(cls)

    def __init__(
        self,
        env: gym.Env,
        ablated: str | Sequence[str],
        *,
        objects: Objects | None = None,
        probability: float = 0.5,
        intervention: Literal["resample", "blank"] = "resample",
        labels: str | Callable[..., Any] | None = None,
        channels: Literal["first", "last"] | None = None,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise HProfileError(f"Ablate wraps an environment or a vector environment, not {env!r}. Make one first.")
        options: dict[str, Any] = {"objects": objects, "labels": labels, "channels": channels}
        options |= {"probability": probability, "intervention": intervention}
        gym.utils.RecordConstructorArgs.__init__(self, ablated=ablated, _disable_deepcopy=True, **options)
        gym.Wrapper.__init__(self, env)
        self._ablator = _ablators(env, ablated, **options)()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is not None:
            self._ablator.seed(seed)
        self._ablator.end_episode()
        if self._ablator.schedule.lacks_donor:  # else a loop that seeds every episode would never see an ablation
            self._play_donor(is_seeded=seed is not None, options=options)
        observation, info = self.env.reset(seed=seed, options=options)
        return self._ablator.first(observation), info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._ablator.shown(observation), reward, terminated, truncated, info

    def _play_donor(self, is_seeded: bool, options: Info | None) -> None:
        env, rng = _with_own_action_space(self.env), self._ablator.schedule.rng
        seed = int(rng.integers(2**31)) if is_seeded else None
        self._ablator.first(env.reset(seed=seed, options=options)[0])
        for _ in range(LONGEST_DONOR):
            observation, _, terminated, truncated, _ = env.step(random_action(env, rng))
            self._ablator.shown(observation)
            if terminated or truncated:
                break
        restart_lives(self.env)


def _ablators(
    env: gym.Env,
    ablated: str | Sequence[str],
    *,
    objects: Objects | None = None,
    probability: float = 0.5,
    intervention: str = "resample",
    labels: str | Callable[..., Any] | None = None,
    channels: str | None = None,
) -> Callable[[], Ablator]:
    """Check `Ablate`'s arguments, and return a function that makes the ablator of one environment."""
    arguments = {"objects": ablated, "probability": probability, "intervention": intervention}
    ablation = validate(TrainingAblation, arguments, "arguments")
    spaces = env if isinstance(env, Spaces) else Spaces(env.observation_space, env.unwrapped)
    settings = described(spaces, {"objects": objects, "labels": labels, "channels": channels}, _stacks(env))
    if labels and isinstance(env, Spaces) and "env" in inspect.signature(resolve(labels)).parameters:
        raise HProfileError("labels that read `env` need a single environment. Wrap each one, inside the vector.")
    return lambda: Ablator(env, settings, ablation)


def _with_own_action_space(env: gym.Env) -> gym.Env:
    """Return the environment for random play, which must not reseed the space that a trainer explores with."""
    wrapped = gym.Wrapper(env)
    wrapped.action_space = copy.deepcopy(env.action_space)
    return wrapped


def _stacks(env: gym.Env) -> dict[str, Stack]:
    """Find the inputs that a wrapper stacks, so that features which are listed for one frame are ablated in all."""
    if not may_stack(env):
        return {}
    stream = env.unwrapped.np_random
    stacks = find_stacks(env, random_steps(_with_own_action_space(env), type(env.unwrapped).__name__))
    env.unwrapped.np_random = stream  # or every copy of the environment would go on from the trial's seed
    return stacks
