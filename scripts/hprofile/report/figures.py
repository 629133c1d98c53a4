"""The static figures, compressed as far as the page needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from hprofile.report.embedding import data_uri, webp
from hprofile.storage.files import reading

# Pixels and WebP quality, from the best down to the least at which a figure's text can be read.
_LADDER = ((2_400_000, 80), (1_400_000, 60), (900_000, 45), (600_000, 30))
_MARKUP = 300  # bytes: of an image's tag, or of the sentences that say what became of it
SHOWN_AT = 0.65  # of a figure's own size, so that its text is about as large as the page's


def _fitted(path: Path, allowance: float) -> tuple[str, int]:
    """Return the best copy within the allowance, or none, and the figure's width."""
    with reading(path, "figure"), Image.open(path) as image:
        if path.stat().st_size * 4 / 3 <= allowance:
            return data_uri(path.read_bytes(), "image/png"), image.width
        copy = image.convert("RGB")
    for pixels, quality in _LADDER:
        scale = min((pixels / copy.width / copy.height) ** 0.5, 1)
        size = round(scale * copy.width), round(scale * copy.height)
        if len(uri := webp(copy.resize(size, Image.Resampling.HAMMING), quality=quality, method=2)) <= allowance:
            return uri, copy.width
    return "", copy.width


def embed(sections: Sequence[dict[str, Any]], budget: float) -> None:
    """Set the `image` and `width` of each of the sections' figures. What a small one leaves goes to the larger."""
    figures = [figure for section in sections for figure in section["figures"]]
    budget -= _MARKUP * (len(figures) + len(sections))
    sizes = [figure["path"].stat().st_size * 4 / 3 if figure["path"].is_file() else 0 for figure in figures]
    for done, index in enumerate(sorted(range(len(figures)), key=sizes.__getitem__)):
        image, width = _fitted(figures[index]["path"], budget / (len(figures) - done))
        figures[index] |= {"image": image, "width": round(SHOWN_AT * width)}
        budget -= len(image)
    for section in sections:
        images = [figure["image"] for figure in section["figures"]]
        if count := sum(image.startswith("data:image/webp") for image in images):
            section["thinned"].append(f"{count} of {len(images)} figures are compressed, with some loss of detail.")
        if count := images.count(""):
            section["thinned"].append(f"{count} of {len(images)} figures did not fit. Their captions name their files.")
