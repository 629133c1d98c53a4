"""Weights plus JSON in one safetensors file. Nothing is ever unpickled."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hprofile.storage.files import PathLike, atomic, check_header, header, reading


def write_tensors(
    path: PathLike, kind: str, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray], **content: Any
) -> None:
    metadata = {"hprofile": json.dumps(header(kind, settings) | content)}
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}  # it ignores strides
    with atomic(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(ordered, metadata))


def read_tensors(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with reading(path, kind, safetensors.SafetensorError), safetensors.safe_open(path, "numpy") as file:
        content = json.loads((file.metadata() or {}).get("hprofile", "{}"))
        check_header(content, kind, path)
        return {name: file.get_tensor(name) for name in file.keys()}, content  # noqa: SIM118
