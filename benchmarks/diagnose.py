"""The time of `hprofile diagnose` on one core and on two, for ten checkpoints of a small agent and one of Breakout's.

The argument is the public Breakout agent's model.npz, as for public_agent.py. A plain loop on both cores shows how much
this machine's second core can give at most.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from stable_baselines3 import PPO

from command import GAME, timed

EMULATING = """
import ale_py
ale = ale_py.ALEInterface()
ale.loadROM(ale_py.roms.get_rom_path("breakout"))
for _ in range(60_000):
    ale.act(0)
"""


def small(folder):
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=512, seed=0)
    (folder / "small").mkdir()
    for step in range(0, 10_240, 1024):
        model.save(folder / f"small/step_{step}")
        model.learn(1024, reset_num_timesteps=False)
    return "small", "--env", "CartPole-v1"


def atari(weights):
    loader = f"{Path(__file__).resolve().with_name('public_agent.py')}:load"
    return str(Path(weights).resolve()), "--env", GAME, "--loader", loader, "--step", "1"


def emulating(processes):
    start = time.perf_counter()
    for process in [
        subprocess.Popen([sys.executable, "-c", EMULATING], stderr=subprocess.PIPE) for _ in range(processes)
    ]:
        process.communicate()
    return time.perf_counter() - start


if __name__ == "__main__":
    print(f"two bare emulators: {2 * emulating(1) / emulating(2):.2f} times one")
    with tempfile.TemporaryDirectory() as name:
        cases = {"CartPole": small(Path(name))}
        if sys.argv[1:]:
            cases["Breakout, 600 steps"] = *atari(sys.argv[1]), "--max-steps", "600", "--budget", "80000"
        for title, arguments in cases.items():
            one, two = (timed(name, "diagnose", *arguments, "--cores", cores, "--out", cores)[0] for cores in "12")
            print(f"{title}: {one:.0f} s on one core and {two:.0f} s on two, which is {one / two:.2f} times as fast")
        if sys.argv[1:]:
            seconds, _ = timed(name, "diagnose", *atari(sys.argv[1]), "--out", "whole")
            rows = pd.read_csv(f"{name}/whole/stats/reliance.csv").drop_duplicates("object")
            print(f"Breakout, whole episodes: {seconds:.0f} s on two cores")
            print(rows.filter(regex="object|verdict|episodes|cut_off|^loss|^blank").round(2).to_string())
