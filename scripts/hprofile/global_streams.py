"""The global random streams of Python, NumPy and torch, from which a user's environment or policy may draw."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def global_random_state() -> tuple[object, ...]:
    """Return a value that changes whenever one of the streams is drawn from."""
    torch = sys.modules.get("torch")
    return random.getstate(), pickle.dumps(np.random.get_state()), torch and torch.get_rng_state().tolist()


def seed_global_random_state(seed: tuple[int, ...]) -> None:
    """Seed all three streams."""
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    random.seed(number)
    np.random.seed(number)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(number)


@contextmanager
def keeping_global_random_state(seed: tuple[int, ...] | None = None) -> Iterator[None]:
    """Leave the streams as they were before the block, since the user's own training may go on from them.

    Within the block they start from `seed`, if that is given.
    """
    torch = sys.modules.get("torch")
    of_python, of_numpy, of_torch = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        if seed is not None:
            seed_global_random_state(seed)
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        if torch:
            torch.set_rng_state(of_torch)
