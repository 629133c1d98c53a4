"""Fitting things into the page."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from PIL import Image


def data_uri(content: bytes, kind: str) -> str:
    """Give the address that holds an image of this format."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def webp(image: Image.Image, **options: Any) -> str:
    """Encode an image as an address that holds it."""
    buffer = io.BytesIO()
    image.save(buffer, "webp", **options)
    return data_uri(buffer.getvalue(), "webp")


def portions(wanted: Sequence[float], budget: float) -> list[float]:
    """Give the most that each may take: an equal part of what those that want less leave."""
    found = [0.0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        found[index] = budget / (len(wanted) - served)
        budget -= min(wanted[index], found[index])
    return found
