"""The wall-clock time of `hprofile --help`, and of `hprofile profile` on 20 Atari checkpoints.

The checkpoints are SB3 zips of an untrained Nature CNN: the time does not depend on the weights.
"""

import resource
import subprocess
import sys
import tempfile
import time

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

GAME, CHECKPOINTS = "BreakoutNoFrameskip-v4", 20


def timed(folder, *arguments):
    """Seconds on the clock, and of CPU."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "hprofile", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder:
        model = PPO("CnnPolicy", VecFrameStack(make_atari_env(f"ale_py:{GAME}"), 4), seed=0, device="cpu")
        for step in range(CHECKPOINTS):
            model.save(f"{folder}/logs/rl_model_{step * 100_000}_steps")
        for title, (seconds, cpu) in (
            ("--help", min(timed(folder, "--help") for _ in range(5))),
            (f"profile, {CHECKPOINTS} checkpoints", timed(folder, "profile", "logs", "--env", GAME)),
        ):
            print(f"hprofile {title}: {seconds:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
