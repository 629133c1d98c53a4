"""Training's steps a second against stock Stable-Baselines3, and what each optimisation gains alone, on one thread.

A gain is the speed with an optimisation over the speed without it, with all the others on. The contenders take short
turns, so that a busy machine slows them alike, and each ratio is the median over the rounds. An argument picks the
recipes or the rows whose names hold it, such as `Breakout` or `Adam`. The output is two Markdown tables.
"""

import inspect
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import ale_py
import gymnasium as gym
import numpy as np
import stable_baselines3
import torch
import yaml
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv
from stable_baselines3.common.buffers import ReplayBuffer, RolloutBuffer
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

import common  # noqa: F401  # one thread
from hprofile import environments
from hprofile.allocator import keep_freed_memory
from hprofile.config.training import Training
from hprofile.papers.pong.agent_view import painter_for
from hprofile.papers.pong.settings import PongOptions
from hprofile.policies.sb3.extractor import Extractor
from hprofile.training import models, on_policy, patches, vectorised

ROOT = Path(__file__).parents[1]
DEMO = yaml.safe_load((ROOT / "config.yaml").read_text())
MINATAR = yaml.safe_load((ROOT / "configs/minatar.yaml").read_text())
ARM = yaml.safe_load((ROOT / "configs/arm.yaml").read_text())
ARM_PPO = {"type": "ppo", "n_envs": 4, "n_steps": 64, "batch_size": 256, "target_kl": None}
LEARNING_AT_ONCE = {"type": "dqn", "learning_starts": 50, "buffer_size": 2000, "exploration_fraction": 1e-6}


class Recipe(NamedTuple):
    environment: str | dict
    algorithm: dict
    steps: int  # in one turn
    rounds: int = 15


RECIPES = {
    "Demo, PPO": Recipe(DEMO["environments"]["dual"], DEMO["algorithms"]["ppo"] | {"type": "ppo", "decay": None}, 1024),
    "Custom Pong, A2C": Recipe("hprofile/DualPong-v0", {"type": "a2c", "n_envs": 32}, 160),
    "Breakout, A2C": Recipe("BreakoutNoFrameskip-v4", {"type": "a2c", "n_envs": 16, "network": "small"}, 160),
    "Breakout, DQN": Recipe("BreakoutNoFrameskip-v4", LEARNING_AT_ONCE, 20),
    "MinAtar, A2C": Recipe(MINATAR["environments"]["breakout"], MINATAR["algorithms"]["a2c"] | {"type": "a2c"}, 1280),
    "MinAtar, DQN": Recipe(MINATAR["environments"]["breakout"], MINATAR["algorithms"]["dqn"] | LEARNING_AT_ONCE, 640),
    "Arm, PPO": Recipe(ARM["environments"]["choice"], ARM["algorithms"]["ppo"] | ARM_PPO, 256, rounds=7),
}


def one_by_one(settings, n_envs):
    return DummyVecEnv([lambda: environments.make(settings)] * n_envs)


def with_channels_last(*args, build=models.build_model):
    model = build(*args)
    model.policy.to(memory_format=torch.channels_last)
    return model


def onednn_linear(layer, x):
    return torch.nn.functional.linear(x.to_mkldnn(), layer.weight, layer.bias).to_dense()


class Optimisation(NamedTuple):
    recipes: list[str]  # in which it should matter most
    switch: object  # a context in which it is off, or on if hprofile does not use it
    is_used: bool = True


OURS, STOCK, ALLOCATOR = "hprofile", "Stock SB3", "An allocator that keeps freed memory"
OPTIMISATIONS = {
    "Patches that frames share are convolved once": Optimisation(
        ["Demo, PPO", "Custom Pong, A2C", "Breakout, DQN"], patch.object(patches, "can_share", lambda *_: False)
    ),
    "The same, in the layers after the first": Optimisation(
        ["Breakout, DQN"], patch.object(patches, "_convolve_shared", lambda *_: None)
    ),
    "A2C's update reuses the rollout's forward pass": Optimisation(
        ["Custom Pong, A2C"], patch.dict(on_policy.A2C.policy_aliases, CnnPolicy=on_policy.ActorCriticPolicy)
    ),
    "Batched Custom Pong": Optimisation(["Demo, PPO"], patch.object(vectorised, "vectorised", one_by_one)),
    "Batched MinAtar": Optimisation(["MinAtar, A2C"], patch.object(vectorised, "vectorised", one_by_one)),
    "Weights in `channels_last`": Optimisation(
        ["Custom Pong, A2C", "Breakout, DQN"], patch.object(models, "build_model", with_channels_last), is_used=False
    ),
    "Fused Adam": Optimisation(["Breakout, DQN", "MinAtar, DQN"], patch.object(models, "_fuse_adam", lambda _: None)),
    ALLOCATOR: Optimisation(["Demo, PPO", "Arm, PPO"], nullcontext()),  # its process is the switch
    "A rollout buffer that does not copy": Optimisation(
        ["Demo, PPO"], patch.object(on_policy, "CompactRolloutBuffer", RolloutBuffer)
    ),
    "A replay buffer that keeps each frame once": Optimisation(
        ["Breakout, DQN"], patch.object(models, "FrameReplayBuffer", ReplayBuffer)
    ),
    "oneDNN's product in dense layers": Optimisation(
        ["Demo, PPO", "Breakout, DQN"], patch.object(torch.nn.Linear, "forward", onednn_linear), is_used=False
    ),
}


def stock_environments(settings, n_envs):
    """Build the same observations and rewards from SB3's and Gymnasium's wrappers alone."""
    if settings.id.startswith("MinAtar"):
        space = environments.make(settings).observation_space

        def channels_first(env):
            return gym.wrappers.TransformObservation(env, lambda grid: np.moveaxis(grid, 2, 0).astype("f4"), space)

        return make_vec_env(lambda: channels_first(gym.make(settings.id)), n_envs, seed=0)
    gym.register_envs(ale_py)
    options = settings.model_dump(include=set(PongOptions.model_fields))
    if not getattr(settings, "colour", False):
        return VecFrameStack(make_atari_env(settings.id, n_envs, seed=0, env_kwargs=options), 4)

    def in_colour(env):  # SB3's AtariWrapper always turns frames grey
        return gym.wrappers.ResizeObservation(MaxAndSkipEnv(env), (settings.frame_size, settings.frame_size))

    envs = make_vec_env(settings.id, n_envs, seed=0, env_kwargs=options, wrapper_class=in_colour)
    return VecFrameStack(envs, settings.frames)


def stock_model(training):
    algorithm = training.algorithm
    network = algorithm.model_dump(include={"network", "input_gain"})
    policy = {"features_extractor_class": Extractor, "features_extractor_kwargs": network, "net_arch": []}
    if algorithm.type == "a2c":
        optimizer = RMSpropTFLike if algorithm.optimizer == "rmsprop" else torch.optim.Adam
        policy |= {"optimizer_class": optimizer, "optimizer_kwargs": {"eps": 1e-5}}
    kind = getattr(stable_baselines3, algorithm.type.upper())
    arguments = algorithm.model_dump(include=set(inspect.signature(kind).parameters))
    env = stock_environments(training.environment, algorithm.n_envs)
    return kind("CnnPolicy", env, policy_kwargs=policy, seed=0, device="cpu", **arguments)


def our_model(training):
    env = vectorised.vectorised(training.environment, training.algorithm.n_envs)
    return models.build_model(training.algorithm, env, 0, "cpu")


MODELS = {}  # a worker's, by contender


def switch_of(contender):
    return OPTIMISATIONS[contender].switch if contender in OPTIMISATIONS else nullcontext()


def prepare(contender, recipe):
    """Build the contender's model, and train it until it is warm and its environments have drifted apart."""
    training = Training(environment=recipe.environment, algorithm=recipe.algorithm, seed=0)
    painter_for.cache_clear()  # or one contender would draw what the next finds cached
    with switch_of(contender):
        model = stock_model(training) if contender == STOCK else our_model(training)
        model.set_logger(Logger(None, []))
        MODELS[contender] = model.learn(3 * recipe.steps)


def steps_a_second(contender, recipe):
    with switch_of(contender):
        start = time.process_time()
        MODELS[contender].learn(recipe.steps, reset_num_timesteps=False)
        return recipe.steps / (time.process_time() - start)


def race(workers, recipe):
    """Return each contender's speed in each round."""
    for contender, worker in workers.items():
        worker.submit(prepare, contender, recipe).result()
    speeds = {contender: np.empty(recipe.rounds) for contender in workers}
    for turn in range(recipe.rounds):
        for contender, worker in workers.items():
            speeds[contender][turn] = worker.submit(steps_a_second, contender, recipe).result()
    return speeds


def main(wanted=""):
    gains = {name: [] for name in OPTIMISATIONS}
    print("| Recipe | hprofile | Stock SB3 | Ratio |\n|---|---|---|---|")
    # The allocator's setting cannot be undone, so those that go without it have a process of their own.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, keep_freed_memory) as tuned, ProcessPoolExecutor(1, spawn) as plain:
        for title, recipe in RECIPES.items():
            rivals = [name for name, each in OPTIMISATIONS.items() if title in each.recipes]
            if not title.startswith("Arm"):  # stock SB3 has no policy whose mean goes through tanh
                rivals.append(STOCK)
            rivals = [name for name in rivals if wanted in name or wanted in title]
            if not rivals:
                continue
            speeds = race({name: plain if name in (STOCK, ALLOCATOR) else tuned for name in [OURS, *rivals]}, recipe)
            for name in rivals:
                ratio = np.median(speeds[OURS] / speeds[name])
                if name == STOCK:
                    ours, stock = np.median(speeds[OURS]), np.median(speeds[STOCK])
                    print(f"| {title} | {ours:,.0f} | {stock:,.0f} | {ratio:.1f}× |", flush=True)
                else:
                    gains[name].append(f"{ratio if OPTIMISATIONS[name].is_used else 1 / ratio:.2f}× ({title})")
    print("\n| Optimisation | Used | Gain |\n|---|---|---|")
    for name, cells in gains.items():
        if cells:
            print(f"| {name} | {'Yes' if OPTIMISATIONS[name].is_used else 'No'} | {', '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
