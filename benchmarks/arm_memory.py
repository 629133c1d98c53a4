"""The peak memory of the paper's largest arm job, the car with 20 environments and a rollout of 80,000 steps.

To save an hour, one real step fills every row of the rollout, and the update stops after one epoch.
"""

import resource
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from hprofile.allocator import keep_freed_memory
from hprofile.config.reading import read_config
from hprofile.studies.loading import load_config
from hprofile.training.models import build_model
from hprofile.training.vectorised import vectorised

keep_freed_memory()
torch.set_num_threads(1)
config = load_config(read_config(Path(__file__).parents[1] / "configs/paper.yaml"))
algorithm = config.algorithms["ppo_car"].model_copy(update={"n_epochs": 1})
env = vectorised(config.environments["car"], algorithm.n_envs)
env.reset()
step = env.step(np.zeros((env.num_envs, *env.action_space.shape)))
env.step = lambda actions: step
model = build_model(algorithm, env, 0, "cpu")
model.set_logger(Logger(None, []))
model.learn(algorithm.steps_per_update)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
print(f"PPO on the car, {model.num_timesteps:,} steps a rollout: {peak / 1e9:.2f} GB at the peak")
