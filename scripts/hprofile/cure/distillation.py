"""Distillation (Rusu et al. 2016): the student learns to do, with objects ablated, what the original does with them."""

import numpy as np
import torch

from hprofile.arrays import Arrays, take
from hprofile.cure.practice import Practice, observations_of
from hprofile.cure.student import Student
from hprofile.errors import HProfileError

EPOCHS = 4  # over each round


def distil(student: Student, practice: Practice) -> None:
    """Train on the student's own episodes. The targets are the original's outputs for the same states, unaltered."""
    teacher = student.teacher()
    for played in practice.rounds(student):
        replayed = practice.unaltered(student, played)
        if not all(np.array_equal(one.rewards, again.rewards) for one, again in zip(played, replayed, strict=True)):
            raise HProfileError(
                "distillation replays each episode, and here the same seed and actions gave another one. Let the"
                ' environment draw from `self.np_random`, or use method="reward".'
            )
        targets = teacher.forward_all(observations_of(replayed))[1]
        # It learns the unaltered observations too, so that what worked goes on working.
        _imitate(student, observations_of([*played, *replayed]), torch.cat([targets, targets]), practice.rng)


def _imitate(student: Student, observations: Arrays, targets: torch.Tensor, rng: np.random.Generator) -> None:
    def loss(rows: np.ndarray) -> torch.Tensor:
        return student.divergence(targets[rows], student.forward(take(observations, rows))[1]).mean()

    student.update(loss, len(targets), EPOCHS, rng)
