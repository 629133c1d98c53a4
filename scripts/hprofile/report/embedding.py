"""Fitting things into the page."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image


def data_uri(content: bytes, kind: str) -> str:
    """Encode a file of this media type as a data URI."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def webp(image: Image.Image, **options: Any) -> str:
    """Encode an image as a WebP data URI."""
    buffer = io.BytesIO()
    image.save(buffer, "webp", **options)
    return data_uri(buffer.getvalue(), "image/webp")


def portions(wanted: Sequence[float], budget: float) -> list[float]:
    """Return the most of the budget that each may take: an equal part of what those that want less leave."""
    found = [0.0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        found[index] = budget / (len(wanted) - served)
        budget -= min(wanted[index], found[index])
    return found


def link(files: Sequence[dict[str, Any]], folder: Path) -> None:
    """Set each file's `address` to its relative URL from a page in that folder."""
    for file in files:
        file["address"] = quote(Path(os.path.relpath(file["path"], folder)).as_posix())


def attach(files: Sequence[dict[str, Any]], budget: float) -> None:
    """Turn as many files' addresses into data URIs as the bytes allow, so that a mailed page still has them."""
    present = [file for file in files if file["path"].is_file()]
    for file in sorted(present, key=lambda file: file["path"].stat().st_size):
        budget -= file["path"].stat().st_size * 4 / 3 + 50
        if budget > 0:
            file["address"] = data_uri(file["path"].read_bytes(), "application/octet-stream")
