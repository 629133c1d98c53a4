"""The explorer's frames and the saliency over them, as many as the page has room for."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image

from hprofile.plots import images
from hprofile.plots.maps import places_in
from hprofile.report.embedding import webp
from hprofile.stats.results import Results
from hprofile.storage.records import ResultFile

SHADES = 32  # even in the square root of the saliency, as the overlay's opacity is
SAMPLES, FEWEST_STEPS = 2, 16
PER_MAP = 3000  # bytes, of a usual map of 84×84 pixels, for planning
PER_ENTRY = 30  # bytes, of the JSON around one
_PALETTE = (255 * images.heat_colours(np.linspace(0, 1, SHADES) ** 2)).round().astype(np.uint8)


def _lossless(pixels: np.ndarray) -> str:
    return webp(Image.fromarray(pixels), lossless=True, quality=25, method=1)


def _picture(sample: xr.Dataset) -> str:
    """Encode a sample's picture and its objects' places. Equal pixels can be other objects, as with swapped colours."""
    return json.dumps([_lossless(sample["picture"].values), list(places_in(sample).items())])


def _layer(saliency: np.ndarray) -> str:
    """Encode a map as a translucent image, for the browser to lay over the frame."""
    return _lossless(_PALETTE[((SHADES - 1) * np.sqrt(images.scaled(saliency))).round().astype(int)])


def colour_bar() -> str:
    """Encode the scale of the maps' colours."""
    return _layer(np.linspace(0, 1, 256)[None])


def _previews(results: Results) -> list[ResultFile]:
    listed = results.files.get("previews", ())
    return [file for file in listed if file.agent and results.config.environments[file.agent.environment].has_images]


def size(results: Results) -> float:
    """Estimate the bytes of a study's maps, without thinning."""
    return len(_previews(results)) * results.trajectories["profiled"].sum("step").mean().item() * SAMPLES * PER_MAP


def _halving(count: int) -> list[int]:
    """Order the indices such that any start is spread evenly: the last, the first, the middle, and so on."""
    grids = (np.linspace(count - 1, 0, 2**depth + 1).round().astype(int) for depth in range(count.bit_length() + 1))
    return list(dict.fromkeys(int(index) for grid in grids for index in grid))[:count]


def _by_seed(results: Results, groups: Sequence[dict[str, Any]]) -> list[list[tuple[ResultFile, list[int]]]]:
    """List the previews of every group's first agent, then of its second, and so on, each with its agent's steps."""
    places = {agent["name"]: (i, agent["steps"]) for group in groups for i, agent in enumerate(group["agents"])}
    rounds: list[list[tuple[ResultFile, list[int]]]] = [
        [] for _ in range(max(len(group["agents"]) for group in groups))
    ]
    for file in _previews(results):
        place, steps = places[str(file.agent)]
        rounds[place].append((file, steps))
    return rounds


class Album:
    """A study's maps within `budget` bytes. The second sample goes first, then steps, and then seeds.

    `groups` are those of the curves: a map is of use only at a step that they have kept.
    """

    def __init__(self, results: Results, groups: Sequence[dict[str, Any]], budget: float) -> None:
        # Each picture as JSON, with its number. A constant dataset's are the same for many agents and steps.
        self._pictures: dict[str, int] = {}
        self._maps: list[dict[str, Any]] = []
        self._counts: list[tuple[int, int]] = []  # of each file's steps: how many are kept, and how many it has
        self._spent = 0

        rounds = _by_seed(results, groups)
        maps = sum(len(steps) for _, steps in itertools.chain(*rounds))
        self._samples = SAMPLES if maps * SAMPLES * PER_MAP <= budget else 1
        costs = [PER_MAP * sum(min(len(steps), FEWEST_STEPS) for _, steps in files) for files in rounds]
        self._seeds = max(int((np.cumsum(costs) <= budget).sum()), 1)
        self._omits_seeds = any(rounds[self._seeds :])

        chosen = list(itertools.chain(*rounds[: self._seeds]))
        for done, (file, steps) in enumerate(chosen):
            frames = self._frames(results.read(file, "previews"), steps, (budget - self._spent) / (len(chosen) - done))
            self._maps.append({"agent": str(file.agent), "method": file.method, "frames": frames})

    def _frames(self, previews: xr.Dataset, steps: list[int], allowance: float) -> list[dict[str, Any]]:
        """List the frames that fit, each with its step, and for each sample its picture's number and any map."""
        offered = np.flatnonzero(previews["step"].isin(steps))
        maps = previews["saliency"].values[:, : self._samples]
        frames, limit = [], self._spent + allowance
        for index in offered[_halving(len(offered))]:
            shown = [_picture(previews.isel(step=index, sample=sample)) for sample in range(maps.shape[1])]
            layers = [_layer(saliency) if np.isfinite(saliency).any() else "" for saliency in maps[index]]
            new = [picture for picture in dict.fromkeys(shown) if picture not in self._pictures]
            cost = sum(map(len, new + layers)) + PER_ENTRY * len(layers)
            if self._spent + cost > limit:
                break
            self._spent += cost
            self._pictures |= {picture: number for number, picture in enumerate(new, len(self._pictures))}
            samples = [(self._pictures[picture], layer) for picture, layer in zip(shown, layers, strict=True)]
            frames.append({"step": previews["step"].values[index].item(), "samples": samples})
        self._counts.append((len(frames), previews.sizes["step"]))
        return sorted(frames, key=lambda frame: frame["step"])

    def plain(self) -> dict[str, Any]:
        """Return the frames and their maps as JSON data."""
        return {"pictures": list(map(json.loads, self._pictures)), "maps": self._maps, "thinned": bool(self.thinned())}

    def thinned(self) -> list[str]:
        """Say what was left out, if anything was."""
        kept = []
        if self._omits_seeds:
            kept.append("each group's first seed" if self._seeds == 1 else f"each group's first {self._seeds} seeds")
        if self._samples < SAMPLES:
            kept.append(f"one of {SAMPLES} samples")
        if short := [counts for counts in self._counts if counts[0] < counts[1]]:
            fewest, most = min(count for count, _ in short), max(count for count, _ in self._counts)
            span = f"{fewest} to {most}" if fewest < most else str(most)
            kept.append(f"{span} of up to {max(total for _, total in self._counts)} checkpoints")
        return [f"The saliency maps keep {'; '.join(kept)}."] if kept else []
