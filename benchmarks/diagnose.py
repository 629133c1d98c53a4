"""The time of `hprofile diagnose` for ten checkpoints of a small agent, on one core and on two, and for Breakout's."""

import tempfile
from pathlib import Path

from stable_baselines3 import PPO

from command import timed


def small(folder):
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=512, seed=0)
    (folder / "small").mkdir()
    for step in range(0, 10_240, 1024):
        model.save(folder / f"small/step_{step}")
        model.learn(1024, reset_num_timesteps=False)
    return "small", "--env", "CartPole-v1"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        arguments = small(Path(folder))
        one, two = (timed(folder, "diagnose", *arguments, "--cores", cores, "--out", cores)[0] for cores in "12")
        print(f"CartPole: {one:.0f} s on one core and {two:.0f} s on two", flush=True)
        seconds, _ = timed(folder, "diagnose", "shipped:breakout_a2c", "--cores", "2", "--out", "breakout")
        print(f"Breakout: {seconds:.0f} s on two cores")
