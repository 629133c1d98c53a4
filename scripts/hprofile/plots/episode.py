"""One frame of a video: the screen, the observation under its saliency, and the objects' shares."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from hprofile.plots import images, style

HEIGHT, GAP, HEADING, BARS, ROW, NAME = 420, 12, 32, 190, 36, 11  # pixels
_TRACK = "#E8E8E8"


class VideoLayout:
    """The layout of a video's frames. With `stretched`, the square observation is drawn in the screen's shape."""

    def __init__(self, method: str, stretched: bool) -> None:
        self._method = method
        self._stretched = stretched
        self._font = ImageFont.truetype(findfont("DejaVu Sans"), 15)

    def draw(
        self,
        step: int,
        return_so_far: float,
        screen: np.ndarray,
        observation: np.ndarray,
        saliency: np.ndarray,
        shares: Mapping[str, float],
        places: Mapping[str, tuple[float, float]],
    ) -> np.ndarray:
        """Draw one step as RGB bytes. The width and the height are even, as video codecs need."""
        seen = (255 * images.with_saliency(observation, saliency)).round().astype(np.uint8)
        title = f"Saliency by {self._method}" + ": none" * (not np.nan_to_num(saliency).any())
        panels = [("The screen", _enlarged(screen, screen))] if screen.size else []
        shaped_like = screen if screen.size and self._stretched else seen
        panels.append((title, self._with_names(_enlarged(seen, shaped_like), places)))
        width = sum(panel.width + GAP for _, panel in panels) + BARS + 2 * GAP
        height = HEADING + max(HEIGHT, ROW * len(shares) + 2 * HEADING) + GAP
        canvas = Image.new("RGB", (width + width % 2, height), "white")
        pen, left = ImageDraw.Draw(canvas), GAP
        pen.font = self._font
        for title, panel in panels:
            pen.text((left, 8), title, style.INK)
            canvas.paste(panel, (left, HEADING))
            left += panel.width + GAP
        pen.text((left, 8), "Shares in this frame", style.INK)
        colours = style.colours_of(list(shares))
        for row, (name, share) in enumerate(shares.items()):
            top = HEADING + row * ROW
            pen.text((left, top), name if len(name) <= 17 else f"{name[:16]}…", style.INK)
            pen.text((left + BARS, top), "–" if math.isnan(share) else f"{share:.0%}", style.INK, anchor="ra")
            pen.rectangle((left, top + 20, left + BARS, top + 28), _TRACK)
            if share > 0:
                pen.rectangle((left, top + 20, left + share * BARS, top + 28), colours[name])
        for top, name, value in (
            (height - GAP - 40, "Return", f"{return_so_far:.6g}"),
            (height - GAP - 18, "Step", f"{step:,}"),
        ):
            pen.text((left, top), name, style.INK)
            pen.text((left + BARS, top), value, style.INK, anchor="ra")
        return np.asarray(canvas)

    def _with_names(self, panel: Image.Image, places: Mapping[str, tuple[float, float]]) -> Image.Image:
        """Write each object's name above it, but inside the panel."""
        pen, font = ImageDraw.Draw(panel), self._font.font_variant(size=NAME)
        for name, (y, x) in places.items():
            corner = min(x * panel.width, panel.width - font.getlength(name) - 2), max(y * panel.height - NAME - 4, 0)
            pen.text(corner, name, "white", font, stroke_width=1, stroke_fill="black")
        return panel


def _enlarged(picture: np.ndarray, shaped_like: np.ndarray) -> Image.Image:
    width = round(HEIGHT * shaped_like.shape[1] / shaped_like.shape[0])
    resampling = Image.Resampling.NEAREST if len(picture) <= HEIGHT else Image.Resampling.BOX
    return Image.fromarray(picture).resize((width, HEIGHT), resampling)
