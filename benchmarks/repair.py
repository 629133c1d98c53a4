"""`hprofile.repair` on three planted shortcuts, beside the same training with other ablations or none.

Each agent follows a light, and is judged where the light is always wrong, which no training here shows. Its figure is
the part of the attainable skill that it has there: 0 is random play, and 1 a scripted player that reads the sensors.
The recipe was fixed on seed 100.
"""

import argparse

import numpy as np
import torch

import hprofile
from hprofile.config.arguments import as_environment
from hprofile.cure.fine_tuning import fine_tune
from hprofile.cure.practice import Practice
from hprofile.cure.student import Student
from hprofile.interventions import UNALTERED, UNLABELED, Transform
from hprofile.rollout.pool import EnvPool
from shortcuts import STEPS, Arrows, Doors, Steering, mean_return, shortcut_agent

RECIPE = {"steps": 30_000, "learning_rate": 3e-3, "gamma": 0.5}
TASKS = {"Doors": (Doors, "sample", 5), "Steering": (Steering, "greedy", 3.75), "Arrows": (Arrows, "greedy", 5)}
NOISE = 0.3  # σ, in units of a feature or of a pixel's range


def jitter(values, mask, rng):
    noise = rng.normal(0, NOISE, values.shape)
    return (values + 255 * noise).clip(0, 255) if values.dtype == np.uint8 else values + noise


class Plain(Practice):
    def _new_episode(self):
        return super()._new_episode()._replace(intervention=UNALTERED)


class Noisy(Practice):
    def _new_episode(self):
        episode, envs = super()._new_episode(), self._ablations.envs
        features = {name: np.ones(labels.shape, bool) for name, labels in envs.vector_labels.items()}
        noise = Transform([*envs.settings.paintable, UNLABELED], features, jitter, (*episode.seed, 1))
        return episode._replace(intervention=noise)


def trained(kind, agent, task, seed):
    """What `repair` does by reward, with this kind of episodes. `Practice` itself ablates the wrong object."""
    with EnvPool(as_environment(task, task.objects)) as envs:
        practice = kind(envs, agent, {"hum": ["hum"]}, False, RECIPE["steps"], STEPS, seed)
        student = Student(agent, envs.interface, practice.examples(), RECIPE["learning_rate"])
        fine_tune(student, practice, RECIPE["gamma"])
    return student.as_agent()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    columns = ["Task", "Seed", "Original", "Plain", "Noise", "Wrong object", "Repair", "Loss after (95%)", "Cured"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for name, (task, act, random) in TASKS.items():  # the last is the expected return of random play
        attainable = mean_return(hprofile.Agent.from_function(task.by_sensors), task, -1, 300)
        for seed in range(args.seeds):
            agent = shortcut_agent(task, act, seed)
            fixed = hprofile.repair(
                agent, task, "light", objects=task.objects, seed=seed, cores=1, budget=80_000, **RECIPE
            )
            agents = [agent, *(trained(kind, agent, task, seed) for kind in (Plain, Noisy, Practice)), fixed.agent]
            skills = [(mean_return(one, task, -1, 300) - random) / (attainable - random) for one in agents]
            loss = "{:.2f} ({:.2f} to {:.2f})".format(*fixed.after.loc["light", ["loss", "loss_low", "loss_high"]])
            print(f"| {name} | {seed} |", *(f"{one:.2f} |" for one in skills), f"{loss} | {fixed.cured} |", flush=True)
