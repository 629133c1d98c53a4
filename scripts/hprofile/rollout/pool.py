"""The environments that episodes are played in. Each is made once, and serves every condition."""

import functools
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import Self

import gymnasium as gym
import numpy as np

from hprofile import environments
from hprofile.arrays import NamedInputs, Observation
from hprofile.config.environments import Environment
from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileError
from hprofile.global_streams import keeping_global_random_state
from hprofile.policies.interface import Interface
from hprofile.policies.policy import Policy
from hprofile.rollout.episode import Episode, RunningEpisode
from hprofile.rollout.independence import Behaviour, Reuse, find_behaviour, fingerprint_of, observations_of_trial
from hprofile.rollout.loop import play, ready_for
from hprofile.user_code import user_modules

# The rows of a batch. A network for images costs much for each row, and any other mostly for each call.
ROWS_WITH_IMAGES, ROWS_WITHOUT = 8, 32


class EnvPool:
    """Instances of one environment. A worker process keeps a pool of its own for each that it is sent.

    Args:
        settings: The environment.
        make: Builds an instance, in place of `environments.make`.
        rows: The size of a batch, in place of the usual one.
    """

    def __init__(self, settings: Environment, make: Callable[[], ObjectEnv] | None = None, rows: int = 0) -> None:
        self.settings = settings
        self.rows = settings.lanes or rows or (ROWS_WITH_IMAGES if settings.has_images else ROWS_WITHOUT)
        self._make = make or functools.partial(environments.make, settings)
        self._envs: list[ObjectEnv] = []
        self._name = uuid.uuid4().hex

    @functools.cached_property
    def behaviour(self) -> Behaviour:
        """What a few random steps show of it."""
        if self.settings.lanes:
            return Behaviour(Reuse.IN_BATCHES, fingerprint_of(self._instances(1)[0]))
        first, second = self._instances(2)
        return find_behaviour(first, second, self._make)

    @property
    def reuse(self) -> Reuse:
        """What can be done with its instances."""
        return self.behaviour.reuse

    @property
    def action_space(self) -> gym.Space:
        """The environment's."""
        return self._instances(1)[0].action_space

    @property
    def interface(self) -> Interface:
        """What a policy has to know of it."""
        return Interface.of_env(self._instances(1)[0])

    def has_memory(self, policy: Policy) -> bool:
        """Return whether a policy keeps a state, which a file or a model may show only when it meets observations."""
        assert self.reuse  # finding that resets an instance
        return ready_for(policy, self._instances(1)[0]).initial_state is not None

    @functools.cached_property
    def vector_labels(self) -> NamedInputs:
        """The environment's. Finding its `reuse` resets an instance, which can then tell."""
        return self.reuse and self._instances(1)[0].vector_labels()

    def random_vectors(self, seed: tuple[int, ...]) -> NamedInputs:
        """Return one step of each input that is a vector, drawn from its space."""
        rng, env = np.random.default_rng(seed), self._instances(1)[0]
        return {name: env.random_vector(name, rng) for name in self.vector_labels}

    @property
    def staging(self) -> str:
        """How its instances depart from normal play, if they do."""
        return self._instances(1)[0].staging

    def play(self, policy: Policy, episodes: Sequence[Episode], every_step: bool) -> Iterator[RunningEpisode]:
        """Play episodes as `loop.play` does, with as many side by side as the environment allows."""
        if self.reuse in (Reuse.FREELY, Reuse.IN_BATCHES):
            envs = self._instances(min(self.rows, len(episodes)))
            yield from play(policy, envs, episodes, self.rows, every_step, self._examples)
            return
        for episode in episodes:
            if self.reuse is Reuse.NEVER:
                with closing(self._make()) as env:
                    yield from play(policy, [env], [episode], 1, every_step)
            else:
                with keeping_global_random_state(episode.seed):
                    yield from play(policy, self._instances(1), [episode], 1, every_step)

    @functools.cached_property
    def _examples(self) -> Observation | None:
        """The observations of a few random steps, unless they are large."""
        return None if self.settings.has_images else observations_of_trial(self._instances(1)[0])

    def close(self) -> None:
        """Close every instance."""
        while self._envs:
            self._envs.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., "EnvPool"], tuple[object, ...]]:
        modules = _named_modules(self.settings)
        return _pool_of_this_worker, (self._name, self.settings, self._make, self.rows, modules, self.behaviour)

    def _instances(self, count: int) -> list[ObjectEnv]:
        while len(self._envs) < count:
            self._envs.append(self._next_lane() if self._envs and self.settings.lanes else self._make())
        return self._envs[:count]

    def _next_lane(self) -> ObjectEnv:
        factory = self._envs[0].get_wrapper_attr("simulator").next_lane
        return environments.make(self.settings.model_copy(update={"factory": factory, "options": {}}))


def _named_modules(settings: Environment) -> list[ModuleType]:
    """List the user's modules that the settings or Gymnasium's registry name, and that a worker would import anew."""
    files = {path.resolve() for path in settings.files}
    entry_points = [spec.entry_point for spec in list(gym.registry.values())]
    names = {entry.partition(":")[0] for entry in entry_points if isinstance(entry, str)}
    modules = [module for module in user_modules() if module.__name__ != "__main__"]
    return [module for module in modules if module.__name__ in names or Path(str(module.__file__)).resolve() in files]


_IN_THIS_WORKER: dict[str, EnvPool] = {}  # only the latest, so that memory does not grow


def _pool_of_this_worker(
    name: str,
    settings: Environment,
    make: Callable[[], ObjectEnv],
    rows: int,
    modules: list[ModuleType],
    behaviour: Behaviour,
) -> EnvPool:
    if name not in _IN_THIS_WORKER:
        while _IN_THIS_WORKER:
            _IN_THIS_WORKER.popitem()[1].close()
        sys.modules.update({module.__name__: module for module in modules})
        pool = EnvPool(settings, make, rows)
        if fingerprint_of(pool._instances(1)[0]) != behaviour.fingerprint:
            pool.close()
            raise HProfileError(
                f"{settings.title} gives other episodes in a new process. If it depends on something that is set after"
                " an import, set that in its factory."
            )
        pool.behaviour = behaviour
        _IN_THIS_WORKER[name] = pool
    return _IN_THIS_WORKER[name]
