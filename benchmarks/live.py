"""What ProfileCallback adds to training, at one profile every 10,000 steps.

The time inside the callback is set against the rest of the same run, since two runs differ by more than that.
The first profile, which pays for imports and for cutting the masks, is shown apart.
"""

import tempfile
import time

import numpy as np
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecFrameStack

import common
import hprofile
from hprofile.callback import ProfileCallback

STEPS = 20_480


class Timed(ProfileCallback):
    seconds = 0.0

    def on_training_start(self, *arguments):
        start = time.process_time()
        super().on_training_start(*arguments)
        self.started = time.process_time()
        self.first = self.started - start

    def on_step(self):
        start = time.process_time()
        going_on = super().on_step()
        self.ended = time.process_time()
        self.seconds += self.ended - start
        return going_on


def report(name, model, data):
    with tempfile.TemporaryDirectory() as folder:
        model.set_logger(configure(folder, ["csv", "tensorboard"]))
        callback = Timed(data)
        model.learn(STEPS, callback)
    rest = callback.ended - callback.started - callback.seconds
    print(
        f"{name}: {rest:.1f} s of training, {callback.seconds:.3f} s in the callback ({callback.seconds / rest:.2%}),"
        f" and {callback.first:.2f} s for the first profile"
    )


def main():
    states = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    data = hprofile.LabeledDataset(states, np.tile([1, 1, 2, 2], (50, 1)), ["cart", "pole"])
    report("PPO on CartPole", PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu"), data)
    games = VecFrameStack(make_atari_env("ale_py:BreakoutNoFrameskip-v4", 16, seed=0), 4)
    report("A2C on Breakout", A2C("CnnPolicy", games, seed=0, device="cpu"), common.setting()[1])


if __name__ == "__main__":
    main()
