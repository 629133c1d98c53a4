"""The time to collect a dataset of each game, and the memory of a DQN job with a full replay buffer."""

import resource
import tempfile
import time

import hprofile
from common import nature_agent
from hprofile.allocator import keep_freed_memory
from hprofile.config.training import Training
from hprofile.training.train import train

for game, actions in {"Breakout": 4, "Pong": 6, "SpaceInvaders": 6, "MsPacman": 9}.items():
    agent, start = nature_agent(actions), time.perf_counter()
    hprofile.collect(f"{game}NoFrameskip-v4", [agent], samples=20, span=1000, strict=True, unique=True)
    print(f"{game}: 20 samples from an untrained agent in {time.perf_counter() - start:.1f} s")

keep_freed_memory()
dqn = {"type": "dqn", "steps": 102_000, "checkpoints": {"count": 2}}  # learning starts once the buffer is full
with tempfile.TemporaryDirectory() as store:
    train(Training(environment="BreakoutNoFrameskip-v4", algorithm=dqn, seed=0), store, f"{store}/manifest.json", "dqn")
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
print(f"DQN with 100,000 steps in its buffer: {peak / 1e9:.2f} GB at the peak")
