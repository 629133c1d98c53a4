"""Whether agents learn as well in bfloat16 as in float32, on a task with pixels whose best return is 20.

A CPU without bfloat16 emulates it, with the same rounding. So this says nothing about speed.
"""

import tempfile
from pathlib import Path

import common  # noqa: F401  # one thread
import hprofile
from hprofile.config.training import Training
from hprofile.known_truth.agents import RECIPE
from hprofile.known_truth.tasks import environment
from hprofile.policies.runs import agent_at
from hprofile.training.train import train

TASK = environment("distractor", pixels=True)
SEEDS = 3

for precision in ("float32", "bfloat16"):
    algorithm = RECIPE | {
        "network": "tiny",
        "input_gain": 4,
        "steps": 3072,
        "checkpoints": {"count": 4},
        "precision": precision,
    }
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as store:
            run = train(
                Training(environment=TASK, algorithm=algorithm, seed=seed), Path(store), Path(store, "run.json")
            )
            scores = [hprofile.score(agent_at(run, step), TASK, 20)["score"].mean() for step in run.steps]
        print(precision, seed, dict(zip(run.steps, map(float, scores), strict=True)), flush=True)
