"""The time of `hprofile diagnose` on all cores, for ten checkpoints of a small agent and twenty of an Atari agent.

Games last longer the better an agent plays, so the Atari case needs the weights of benchmarks/public_agent.py as its
argument. Its checkpoints are made up: they go in equal steps from random weights to those.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from stable_baselines3 import PPO

from command import GAME, timed


def small(folder):
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=512, seed=0)
    (folder / "small").mkdir()
    for step in range(0, 10_240, 1024):
        model.save(folder / f"small/step_{step}")
        model.learn(1024, reset_num_timesteps=False)
    return "small", "--env", "CartPole-v1"


def atari(folder, weights):
    trained, rng = dict(np.load(weights)), np.random.default_rng(0)
    start = {key: rng.normal(0, values.std(), values.shape).astype(np.float32) for key, values in trained.items()}
    (folder / "atari").mkdir()
    for step in range(20):
        between = {key: start[key] + step / 19 * (trained[key] - start[key]) for key in trained}
        np.savez(folder / f"atari/step_{step}.npz", **between)
    return "atari", "--env", GAME, "--loader", f"{Path(__file__).resolve().with_name('public_agent.py')}:load"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        cases = [small(Path(name)), *(atari(Path(name), weights) for weights in sys.argv[1:])]
        for arguments in cases:
            seconds, cpu = timed(name, "diagnose", *arguments)
            print(f"hprofile diagnose {arguments[0]}: {seconds:.0f} s, {cpu:.0f} s of CPU", flush=True)
