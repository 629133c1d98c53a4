"""Weights plus JSON in one safetensors file. Nothing is ever unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hprofile.errors import HProfileError
from hprofile.storage.files import PathLike, atomic, header, read_header, reading

LARGEST = 2**31  # bytes; the Nature CNN with its optimiser has 20 million


def write_tensors(
    path: PathLike, kind: str, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray], **content: Any
) -> None:
    """Write arrays, with a header and some content beside them."""
    metadata = {"hprofile": json.dumps(header(kind, settings) | content)}
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}  # it ignores strides
    with atomic(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(ordered, metadata))


def read_tensors(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read a file's arrays, and its header with the content that was written beside them."""
    with reading(path, kind, safetensors.SafetensorError):
        if (size := Path(path).stat().st_size) > LARGEST:
            raise HProfileError(f"{path} has {size / 2**30:,.0f} GiB, and hprofile reads up to {LARGEST // 2**30}.")
        arrays = safetensors.numpy.load_file(path)
    return arrays, read_header(path, kind)
