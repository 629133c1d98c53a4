"""A ready dataset in place of an environment."""

import zipfile
from pathlib import Path

import numpy as np

from hprofile.arrays import as_dict
from hprofile.config.custom import EnvironmentFacts, ReadyDataset
from hprofile.config.selections import ONLY_INPUT
from hprofile.datasets import LabeledDataset
from hprofile.errors import HProfileError
from hprofile.pictures import first_image

_ARRAYS = ("observations", "labels", "objects")


def read(settings: ReadyDataset) -> LabeledDataset:
    """Read what `LabeledDataset.save` wrote, or its three arguments from a .npz file."""
    path = Path(settings.dataset).expanduser()
    if path.suffix.lower() != ".npz":
        return LabeledDataset.load(path)
    try:
        with np.load(path) as stored:
            if missing := [name for name in _ARRAYS if name not in stored]:
                raise HProfileError(f"{path} lacks {', '.join(missing)}. It holds {', '.join(stored) or 'nothing'}.")
            observations, labels, objects = (stored[name] for name in _ARRAYS)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise HProfileError(f"cannot read {path} as plain arrays ({error}). Write it with numpy.savez.") from error
    return LabeledDataset(observations, labels, objects.tolist())


def sample(settings: ReadyDataset, samples: int, seed: int) -> LabeledDataset:
    """Return all of the dataset, or `samples` drawn at random if it has more, with a collected dataset's settings."""
    data = read(settings)
    rows = np.sort(np.random.default_rng(seed).permutation(len(data))[:samples])
    data = data.select(rows.tolist())
    data.settings = {
        "environments": [settings.plain()],
        "seed": seed,
        "sources": [f"sample {row} of {settings.dataset}" for row in rows],
        "exhausted_sources": [],
        "staging": data.settings.get("staging", ""),
    } | {key: value for key, value in data.settings.items() if key in ("frames", "codes", "actions", "input_formats")}
    return data


def examine(settings: ReadyDataset) -> EnvironmentFacts:
    """Read the dataset once, and note what it has."""
    data = read(settings)
    image = first_image(data.observations)
    return EnvironmentFacts(
        shapes={name or ONLY_INPUT: part.shape[1:] for name, part in as_dict(data.observations).items()},
        objects=tuple(data.objects),
        shown_channels={1: (0,), 3: (0, 1, 2)}.get(0 if image is None else image.shape[1], ()),
        groups=data.groups,
        samples=len(data),
    )
