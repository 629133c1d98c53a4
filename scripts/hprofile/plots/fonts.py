"""Fonts for names in scripts that Matplotlib's own font lacks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from matplotlib import font_manager

from hprofile.errors import HProfileWarning

DEFAULT = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """List the default font, and then installed ones that have those of the text's characters which it lacks."""
    families = [DEFAULT]
    lacking = _lacking(font_manager.findfont(DEFAULT), {character for character in text if not character.isascii()})
    # Matplotlib's list of fonts is cached, and would not show one that was installed after our warning.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # a font that it cannot read
            if (rest := _lacking(path, lacking)) != lacking:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                lacking = rest
    return families


def _lacking(font: str, characters: set[str]) -> set[str]:
    face = font_manager.get_font(font)
    return {character for character in characters if not face.get_char_index(ord(character))}


@contextmanager
def warn_of_missing_glyphs() -> Iterator[None]:
    """Turn Matplotlib's warnings about each missing glyph into one that names a font to install."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph ")
        yield
    missing = set()
    for warning in caught:
        if glyph := re.match(r"Glyph (\d+) ", str(warning.message)):
            missing.add(chr(int(glyph[1])))
        else:
            warnings.warn(warning.message, stacklevel=1)
    if missing:
        message = (
            f"no installed font has {''.join(sorted(missing))}, so the figures show boxes. Install the Noto font for"
            " them, such as Noto Sans CJK (fonts-noto-cjk on Debian), and delete the figures to draw them again."
        )
        warnings.warn(message, HProfileWarning, stacklevel=1)
