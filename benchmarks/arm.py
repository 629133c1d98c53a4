"""How well the scripted teachers solve the arm's tasks, and the tasks' steps a second on one core.

Rays are cast only near the arm, so a task is slowest when it is being solved, with the arm in view.
"""

import argparse
import time

import numpy as np

from hprofile.papers.arm.choice import ChoiceReaction
from hprofile.papers.arm.driving import RemoteDriving


def play(task, seed, actions):
    """One episode's actions, score and success."""
    task.reset(seed=seed)
    taken, score = [], 0.0
    for action in actions(task):
        _, reward, terminated, truncated, info = task.step(action)
        taken.append(action)
        score += reward
        if terminated or truncated:
            return taken, score, info["success"]


def random_actions(task):
    """What an untrained policy draws."""
    rng = np.random.default_rng(0)
    while True:
        yield rng.normal(size=task.action_space.shape).clip(-1, 1)


def taught_actions(task):
    """What the scripted teacher does."""
    teacher = task.teacher()
    while True:
        yield teacher()


def speed(task, taken, rounds=3):
    """Of the episode of seed 0, with its reset and without its teacher."""
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        play(task, 0, lambda _: taken)
        seconds.append(time.process_time() - start)
    return len(taken) / min(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10, help="of each task's teacher")
    episodes = parser.parse_args().episodes
    tasks = {"static buttons": ChoiceReaction(), "moving buttons": ChoiceReaction(moving=True), "car": RemoteDriving()}
    for name, task in tasks.items():
        for policy, actions, seeds in (("random", random_actions, 1), ("scripted", taught_actions, episodes)):
            taken, scores, successes = zip(*(play(task, seed, actions) for seed in range(seeds)), strict=True)
            print(
                f"{name}, {policy}: {speed(task, taken[0]):.0f} steps/s. Success {np.mean(successes):.0%} and score"
                f" {np.mean(scores):.1f}, n = {seeds}"
            )
