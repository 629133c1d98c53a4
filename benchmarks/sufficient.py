"""The time of a diagnosis with its sufficient set for an RL Zoo agent in MuJoCo, and that set's worth in a plain loop.

The arguments are the run's folder, such as rl-trained-agents/ppo/HalfCheetah-v3_1, and the environment's id. The loop
uses nothing of hprofile's but the names that it kept: it has its own seeds, and holds the others at its own means.
"""

import pickle
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

import hprofile

EPISODES = 40


class WithoutGym(pickle.Unpickler):
    def find_class(self, module, name):
        return type(name, (), {}) if module.startswith("gym.") else super().find_class(module, name)


def plain_loop(model, normalizer, game, change, first_seed):
    envs = [gym.make(game) for _ in range(EPISODES)]
    observations = np.array([env.reset(seed=first_seed + i)[0] for i, env in enumerate(envs)])
    returns, running, seen = np.zeros(EPISODES), list(range(EPISODES)), []
    while running:
        seen.append(observations[running])
        actions = model.predict(normalizer.normalize_obs(change(observations)), deterministic=False)[0]
        for i in list(running):
            observations[i], reward, terminated, truncated, _ = envs[i].step(actions[i])
            returns[i] += reward
            if terminated or truncated:
                running.remove(i)
    return returns, np.concatenate(seen)


if __name__ == "__main__":
    folder, game = Path(sys.argv[1]), sys.argv[2]
    (archive,) = folder.glob("*.zip")
    features = gym.make(game).observation_space.shape[0]
    objects = {f"x{i}": [i] for i in range(features)}
    start = time.perf_counter()
    found = hprofile.diagnose({1: archive}, game, objects=objects, allow_pickle=True, sufficient=True)
    print(found.summary, f"{time.perf_counter() - start:.0f} s", sep="\n")

    rows = found.reliance.drop_duplicates("object").set_index("object").loc[list(objects)]
    print(rows[["verdict", "loss", "blank_loss", "kept", "episodes"]].round(2))
    spaces = {name: getattr(gym.make(game), name) for name in ("observation_space", "action_space")}
    schedules = dict.fromkeys(["learning_rate", "lr_schedule", "clip_range"], 0.0)
    model = PPO.load(archive, custom_objects=spaces | schedules)  # those were pickled with the old Gym
    model.set_random_seed(0)
    with next(folder.glob("*/vecnormalize.pkl")).open("rb") as file:
        normalizer = WithoutGym(file).load()
    unaltered, seen = plain_loop(model, normalizer, game, lambda x: x, 1000)
    baseline = rows["unskilled"].iloc[0]
    for title, kept in (
        ("the sufficient set", rows["kept"] == 1),
        ("all but not needed", rows["verdict"] != "not needed"),
    ):
        returns, _ = plain_loop(
            model, normalizer, game, lambda x, kept=kept: np.where(kept, x, seen.mean(axis=0)), 2000
        )
        skill = (returns - baseline) / (unaltered.mean() - baseline)
        print(f"{title}: {kept.sum()} of {features} keep {skill.mean():.0%} ± {skill.std() / np.sqrt(EPISODES):.0%}")
