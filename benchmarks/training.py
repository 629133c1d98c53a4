"""Training's steps a second against stock Stable-Baselines3, with the same network and settings, on one thread.

Each side has a process of its own, since the allocator's setting is one of ours. They take many short turns,
so that a busy machine slows both alike, and all turns count. An argument, such as 0.3, shortens the run, and a
second one picks the cases whose names hold it.
"""

import functools
import inspect
import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import ale_py
import gymnasium as gym
import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecFrameStack
from torch.autograd import profiler

from common import race
from hprofile.allocator import keep_freed_memory
from hprofile.config.training import Training
from hprofile.training import models as sb3
from hprofile.training.vectorised import vectorised

PONG = "hprofile/DualPong-v0"
A2C = {"type": "a2c", "n_envs": 16}
PPO = {"type": "ppo", "network": "small", "schedule": "constant", "n_envs": 16, "n_steps": 32, "n_epochs": 2}
PPO |= {"batch_size": 128, "learning_rate": 1e-3, "gamma": 0.95, "gae_lambda": 0.8}
DQN = {"type": "dqn", "learning_starts": 100, "buffer_size": 10_000, "exploration_fraction": 1e-6}
CASES = {  # environment, algorithm, steps a turn, least ratio
    "Custom Pong, A2C, Nature CNN": ({"id": PONG}, A2C, 160, 2.3),
    "Custom Pong, PPO, small network": ({"id": PONG, "background": "black"}, PPO, 512, 2.3),
    "Breakout, A2C, Nature CNN": ({"id": "BreakoutNoFrameskip-v4"}, A2C, 160, 1.8),
    "Custom Pong, DQN, Nature CNN": ({"id": PONG}, DQN, 32, 1.5),
    "Custom Pong, QR-DQN, Nature CNN": ({"id": PONG}, DQN | {"type": "qrdqn"}, 32, 1.5),
    "Breakout, DQN, Nature CNN": ({"id": "BreakoutNoFrameskip-v4"}, DQN, 32, 1.5),
    "Breakout, QR-DQN, Nature CNN": ({"id": "BreakoutNoFrameskip-v4"}, DQN | {"type": "qrdqn"}, 32, 1.5),
}
if sb3.has_bfloat16(torch.device("cpu")):
    CASES["Custom Pong, A2C, Nature CNN, bfloat16"] = {"id": PONG}, A2C | {"precision": "bfloat16"}, 160, 3.5
ARITHMETIC = ("aten::convolution", "aten::convolution_backward", "aten::addmm", "aten::mm")


def ours(training):
    keep_freed_memory()
    return sb3.build_model(training.algorithm, vectorised(training.environment, training.algorithm.n_envs), 0, "cpu")


def stock(training):
    game, algorithm = training.environment, training.algorithm
    options = game.model_dump(exclude={"id"})
    env = VecFrameStack(make_atari_env(game.id, algorithm.n_envs, seed=0, env_kwargs=options), 4)
    policy = {}
    if algorithm.network != "nature":  # which is SB3's default
        network = {"network": algorithm.network, "input_gain": 1}
        policy = {"features_extractor_class": sb3.Extractor, "features_extractor_kwargs": network, "net_arch": []}
    if algorithm.type == "a2c":
        policy |= {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
    if algorithm.type == "qrdqn":
        policy |= {"n_quantiles": algorithm.n_quantiles}
    kind = getattr(sb3_contrib if algorithm.type == "qrdqn" else stable_baselines3, algorithm.type.upper())
    arguments = algorithm.model_dump(include=set(inspect.signature(kind).parameters))
    return kind("CnnPolicy", env, policy_kwargs=policy, seed=0, device="cpu", **arguments)


@functools.lru_cache(maxsize=1)
def model_of(side, case):
    environment, algorithm, steps, _ = CASES[case]
    model = side(Training(environment=environment, algorithm=algorithm, seed=0))
    model.set_logger(Logger(None, []))
    return model.learn(5 * steps)  # warms up, and lets the games drift apart


def turn(side, case):
    """Steps a second."""
    model, steps, start = model_of(side, case), CASES[case][2], time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return steps / (time.process_time() - start)


def arithmetic(side, case):
    """The part of the time that goes to convolutions and matrix products, forward and backward."""
    with profiler.profile() as trace:
        start = time.perf_counter()
        for _ in range(3):
            turn(side, case)
        seconds = time.perf_counter() - start
    return sum(event.cpu_time_total for event in trace.key_averages() if event.key in ARITHMETIC) / 1e6 / seconds


def play(env, frames):
    env.reset(seed=0)
    for frame in range(frames):
        if any(env.step(frame // 20 % 3)[2:4]):
            env.reset()


def main(length="1", wanted=""):
    os.environ["KINETO_LOG_LEVEL"] = "6"  # silences the workers' profiler
    gym.register_envs(ale_py)
    games = {name: functools.partial(play, gym.make(name), 3000) for name in (PONG, "PongNoFrameskip-v4")}
    custom, atari = (3000 / seconds for seconds in race(3, **games)[0].values())
    print(f"One environment, frames a second: Custom Pong {custom:,.0f}, ALE's Pong {atari:,.0f} (at most as many)")
    met = custom >= atari
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as first, ProcessPoolExecutor(1, context) as second:
        sides = {stock: first, ours: second}
        for case, (*_, least) in CASES.items():
            if wanted not in case:
                continue
            rounds = range(max(1, round(40 * float(length))))
            speeds = [[worker.submit(turn, side, case).result() for side, worker in sides.items()] for _ in rounds]
            slow, fast = map(statistics.harmonic_mean, zip(*speeds, strict=True))
            parts = [worker.submit(arithmetic, side, case).result() for side, worker in sides.items()]
            print(
                f"{case}: {fast:,.0f} steps a second against {slow:,.0f}, {fast / slow:.2f}× (at least {least}×)."
                f" The network's arithmetic is {parts[1]:.0%} of our time, and {parts[0]:.0%} of stock's",
                flush=True,
            )
            met &= fast / slow >= least
    sys.exit(None if met else "A target was missed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
