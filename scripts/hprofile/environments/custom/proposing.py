"""Objects without hand work: `objects: auto` and `objects: channels`.

Automatic objects come from a stretch of random play. Each colour is cut into the bands of rows in which it is nearly
always present, such as a score or a paddle, and the rest, which roams, such as a ball. Bands that lie on each other
are joined, and so are colours that roam together. Things of one colour that share their rows cannot be told apart.
"""

import functools
import itertools
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.config.selections import AUTOMATIC, Selection
from hprofile.environments.custom.image import Image, is_image
from hprofile.environments.custom.making import input_spaces, make_bare, make_unwrapped
from hprofile.environments.custom.tap import is_ale, is_rgb
from hprofile.environments.frames import as_frame
from hprofile.errors import HProfileError
from hprofile.user_code import resolve

PICTURES, GAP = 250, 12  # and the emulator frames between two of them
MOST_OBJECTS, MOST_COLOURS = 12, 256
BACKDROP = 0.3  # a colour that covers more of the picture is background
RESIDENT = 0.6  # of the pictures, in which a row of a band has its colour
RARE = 0.03  # of the pictures: what shows in fewer is a flash
TOGETHER = 0.8  # of the pictures, in which the colours of one sprite touch
FORMATION = 3  # so many moving bands of one colour are one object, such as rows of aliens
KINDS = ("moving", "changing", "still")


@dataclass(eq=False)
class _Part:
    colours: list[int]
    pixels: np.ndarray  # booleans (picture, y, x)
    roams: bool

    @functools.cached_property
    def rows(self) -> tuple[int, int]:
        """The first row that it was seen in, and the one after the last."""
        used = np.flatnonzero(self.pixels.any(axis=(0, 2)))
        return int(used[0]), int(used[-1]) + 1

    @functools.cached_property
    def kind(self) -> str:
        """Whether its pixels are mostly in places that it often leaves, or only some of them, or none."""
        often = self.pixels[::2, slice(*self.rows)].mean(axis=0)
        unsettled = (often * (1 - often)).sum() / (often.sum() or 1)
        return KINDS[0 if unsettled > 0.5 else 1 if unsettled > 0.002 else 2]


def keys_for(settings: CustomEnvironment) -> dict[str, Any]:
    """Return the settings that `objects: auto` or `objects: channels` stands for. Not every sample shows them all."""
    if "channels" in settings.selections:
        return {"selections": _channels(settings), "strict": False}
    with closing(make_unwrapped(settings)) as env:
        is_preprocessed = env.observation_space != env.unwrapped.observation_space
        on_screen = is_preprocessed or (bool(settings.factory) and is_ale(env) and not settings.atari)
        return {"selections": propose(random_play(env, settings.title)), "strict": False, "on_screen": on_screen}


def _channels(settings: CustomEnvironment) -> dict[str, Selection]:
    with closing(make_bare(settings)) as env:
        grids = {key: space for key, space in input_spaces(env, settings).items() if is_image(space)}
        own = resolve("hprofile.environments.minatar:channel_names")(env) if settings.is_minatar else None
    if len(grids) != 1:
        raise HProfileError(
            f"`objects: channels` needs one input with channels, and {settings.title} has {len(grids)}."
        )
    ((key, space),) = grids.items()
    count = len(as_frame(np.zeros(space.shape or ()), settings.title, settings.image_channels))
    names = own if own and len(own) == count else [f"channel_{channel}" for channel in range(count)]
    return {name: Selection(input=key, channel=channel) for channel, name in enumerate(names)}


def random_play(env: gym.Env, title: str, seed: int = 0) -> np.ndarray:
    """Return (picture, y, x, RGB) bytes. Each fifth starts a new episode, so that no early death dominates them."""
    if not is_ale(env) and env.observation_space != env.unwrapped.observation_space:
        env = env.unwrapped
    if not (is_ale(env) or is_rgb(env.observation_space)):
        raise HProfileError(f"objects can be proposed only in RGB pictures, which {title} does not give.")
    ale, pictures = env.get_wrapper_attr("ale") if is_ale(env) else None, list[np.ndarray]()
    env.action_space.seed(seed)
    is_over = False
    for index in range(PICTURES):
        if index % (PICTURES // 5) == 0 or is_over:
            env.reset(seed=None if index else seed)
        action, until = env.action_space.sample(), ale and ale.getFrameNumber() + GAP
        observation, _, terminated, truncated, _ = env.step(action)
        while ale and ale.getFrameNumber() < until and not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(action)
        is_over = terminated or truncated
        pictures.append(ale.getScreenRGB() if ale else np.array(observation))
    return np.array(pictures)


def propose(pictures: np.ndarray) -> dict[str, Selection]:
    """Propose objects by colour and rows. A pixel goes to the first that claims it, so those that roam come last."""
    codes = pictures[..., 0].astype(np.uint32) << 16 | pictures[..., 1].astype(np.uint32) << 8 | pictures[..., 2]
    colours = np.unique(codes[::5])
    if len(colours) > MOST_COLOURS:
        raise HProfileError(
            f"the pictures have {len(colours):,} colours, and objects can be proposed only among {MOST_COLOURS} flat"
            " ones. Give the objects' colours with a tolerance, or a function as 'labels'."
        )
    parts = [part for colour in colours.tolist() for part in _parts_of(colour, codes == colour)]
    parts = sorted(_joined(parts), key=lambda part: (KINDS.index(part.kind), -part.pixels.any(axis=(1, 2)).mean()))
    if not parts:
        raise HProfileError("random play showed nothing but a plain background.")
    found, counts = {}, {kind: itertools.count(1) for kind in KINDS}
    for part in sorted(parts[:MOST_OBJECTS], key=lambda part: (part.roams, part.rows)):
        colour = [f"#{code:06x}" for code in part.colours]
        name = f"{AUTOMATIC}{part.kind}_{next(counts[part.kind])}"
        found[name] = Selection.model_validate({"colour": colour, "y": _room_of(part, parts)})
    return found


def _room_of(part: _Part, parts: list[_Part]) -> tuple[int, int]:
    """Return a part's rows. A moving part gets all up to the next bands of its colours: skilled play goes farther."""
    if not part.roams:
        return part.rows
    bands = [other.rows for other in parts if not other.roams and set(other.colours) & set(part.colours)]
    top = max((bottom for _, bottom in bands if bottom <= part.rows[0]), default=0)
    return top, min((start for start, _ in bands if start >= part.rows[1]), default=part.pixels.shape[1])


def masks_in(picture: np.ndarray, settings: CustomEnvironment) -> np.ndarray:
    """Return booleans (object, y, x) for one picture of `random_play`."""
    image = Image(gym.spaces.Box(0, 255, picture.shape, np.uint8), settings.selections, settings, None)
    return np.array(list(image.snapshot(picture)().values()))


def _parts_of(colour: int, pixels: np.ndarray) -> Iterator[_Part]:
    area = pixels.mean(axis=(1, 2))
    if (area > 0).mean() < RARE or np.median(area[area > 0]) > BACKDROP:
        return
    pixels = pixels & (area <= BACKDROP)[:, None, None]  # some games flash the whole screen
    is_resident = pixels.any(axis=2).mean(axis=0) > RESIDENT
    edges = np.flatnonzero(np.diff(is_resident, prepend=False, append=False))
    rows = np.arange(len(is_resident))[:, None]
    bands = [_Part([colour], pixels & (top <= rows) & (rows < end), False) for top, end in edges.reshape(-1, 2)]
    if sum(band.kind == "moving" for band in bands) >= FORMATION:
        bands = [band for band in bands if band.kind != "moving"]
    yield from bands
    rest = functools.reduce(lambda rest, band: rest & ~band.pixels, bands, pixels)
    if rest.any(axis=(1, 2)).mean() >= RARE:
        yield _Part([colour], rest, roams=True)


def _joined(parts: list[_Part]) -> list[_Part]:
    groups = [[part] for part in parts]
    for a, b in itertools.combinations(parts, 2):
        first, second = (next(group for group in groups if one in group) for one in (a, b))
        if first is not second and _belong_together(a, b):
            first += second
            second.clear()
    return [
        _Part(
            sorted({colour for part in group for colour in part.colours}),
            np.any([part.pixels for part in group], axis=0),
            any(part.roams for part in group),
        )
        for group in groups
        if group
    ]


def _belong_together(a: _Part, b: _Part) -> bool:
    """Return whether two parts are layers of one thing: each nearly always lies right above or below the other."""
    (top_a, bottom_a), (top_b, bottom_b) = a.rows, b.rows
    if max(top_a, top_b) > min(bottom_a, bottom_b) + 1:
        return False
    rows = slice(max(max(top_a, top_b) - 2, 0), min(bottom_a, bottom_b) + 2)
    x, y = a.pixels[::5, rows], b.pixels[::5, rows]
    touching = (x[:, 1:] & y[:, :-1]).any(axis=1) | (y[:, 1:] & x[:, :-1]).any(axis=1)
    columns = (a.pixels[::5] | b.pixels[::5]).max(axis=1)
    shown = columns.max(axis=1)
    return bool(shown.any() and (touching.sum(axis=1) > 0.4 * columns.sum(axis=1))[shown].mean() >= TOGETHER)
