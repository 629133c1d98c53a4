"""Training under an environment's `ablate`."""

import gymnasium as gym

from hprofile.arrays import Observation
from hprofile.config.environments import Environment
from hprofile.environments.object_env import Info, ObjectEnv
from hprofile.interventions.schedule import AblationSchedule


class AblatedEpisodes(gym.Wrapper):
    """An environment that is given a new intervention at each reset. Its first episode is the first donor."""

    env: ObjectEnv

    def __init__(self, env: ObjectEnv, settings: Environment) -> None:
        super().__init__(env)
        assert settings.ablate
        env.reset(seed=0)  # after which it knows its labels
        labels = env.vector_labels()
        self._schedule = AblationSchedule(settings.ablate, env.objects, settings.paintable, labels, settings.has_images)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        if seed is None:
            self._schedule.end_episode(self.env.raw.intervention)
        else:
            self._schedule.seed(seed)
        return self.env.reset(seed=seed, options={**(options or {}), "intervention": self._schedule.next_episode()})
