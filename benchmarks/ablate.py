"""What `hprofile.Ablate` and a config's `ablate` cost, as a part of training speed.

Two PPO agents with Stable-Baselines3's defaults train in turns in one process, one with ablation and one without. Each
turn is one rollout and its update, timed in CPU time. The first turn fills the donors, and is left out.
"""

import argparse
import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import hprofile
from hprofile.config.environments import parse_environment
from hprofile.training.vectorised import vectorised
from shortcuts import Arrows

ENVS = 4
CART = {"cart": [0, 1], "pole": [2, 3]}


def cartpole():
    return gym.make("CartPole-v1")


def pictures():
    """`Arrows` in 64×64 pixels."""
    space = gym.spaces.Box(0, 255, (64, 64, 3), np.uint8)
    return gym.wrappers.TransformObservation(Arrows(), lambda picture: picture.repeat(8, 0).repeat(8, 1), space)


def wrapped(make, name, objects, intervention):
    ablated = [lambda: hprofile.Ablate(make(), name, objects=objects, intervention=intervention)]
    return DummyVecEnv([make] * ENVS), DummyVecEnv(ablated * ENVS)


def around(make, name, objects, intervention):
    plain, inner = DummyVecEnv([make] * ENVS), DummyVecEnv([make] * ENVS)
    return plain, hprofile.Ablate(inner, name, objects=objects, intervention=intervention)


def configured(entry, name, objects, intervention):
    entry = {"id": entry} | ({"objects": objects} if objects else {})
    ablated = entry | {"ablate": {"objects": name, "intervention": intervention}}
    return [vectorised(parse_environment(one), ENVS) for one in (entry, ablated)]


CASES = {
    "CartPole": (wrapped, cartpole, "cart", CART),
    "CartPole, around a VecEnv": (around, cartpole, "cart", CART),
    "CartPole, config": (configured, "CartPole-v1", "cart", CART),
    "64×64 RGB": (wrapped, pictures, "light", Arrows.objects),
    "Breakout, config": (configured, "BreakoutNoFrameskip-v4", "score", None),
    "Custom Pong, config": (configured, "hprofile/DualPong-v0", "B2", None),
}


def costs(envs, turns):
    """The part of the speed that the second environment loses, in each turn."""
    has_images = len(envs[0].observation_space.shape) == 3
    policy, steps = ("CnnPolicy", 32) if has_images else ("MlpPolicy", 256)
    models = [PPO(policy, env, n_steps=steps, seed=0, device="cpu") for env in envs]
    seconds = np.zeros((turns + 1, 2))
    for turn, side in np.ndindex(seconds.shape):
        start = time.process_time()
        models[side].learn(steps * ENVS, reset_num_timesteps=False)
        seconds[turn, side] = time.process_time() - start
    return 1 - seconds[1:, 0] / seconds[1:, 1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"of {list(CASES)}")
    parser.add_argument("--turns", type=int, default=15)
    args = parser.parse_args()
    torch.set_num_threads(1)
    print("| Environment | Intervention | Speed lost, median | Quartiles |\n|---|---|---|---|")
    for case in args.cases:
        build, *arguments = CASES[case]
        for intervention in ("resample", "blank"):
            low, median, high = np.quantile(costs(build(*arguments, intervention), args.turns), [0.25, 0.5, 0.75])
            print(f"| {case} | {intervention} | {median:.0%} | {low:.0%} to {high:.0%} |", flush=True)
