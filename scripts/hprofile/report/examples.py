"""What each group's first agent was shown of each object, as pictures, clips and small traces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from PIL import Image

from hprofile.analyses.reliance.consensus import consensus, verdict_rows
from hprofile.config.study import AgentName
from hprofile.report.embedding import webp
from hprofile.sentences import three_digits
from hprofile.stats.results import Results
from hprofile.storage.records import ResultFile

TITLES = ("Normal", "False value", "Taken away")  # in the order of `example_view`
MOST_GROUPS = 8
FRAME_MILLISECONDS = 150
TRACE_HEIGHT = 30  # in the units of its SVG, which is 100 wide


class Trace(NamedTuple):
    """One feature in the three views, on one scale."""

    label: str
    lines: list[str]  # each view's points


class Example(NamedTuple):
    """One object in the three views. It has stills and clips, or traces, or neither if it did not change."""

    name: str
    verdict: str
    caption: str
    stills: list[str]
    clips: list[str]
    traces: list[Trace]


class Gallery(NamedTuple):
    """The examples of one agent, with the largest loss first."""

    title: str
    examples: list[Example]
    left_out: int  # of the tested objects


def _animation(frames: np.ndarray) -> str:
    first, *later = map(Image.fromarray, frames)
    return webp(first, save_all=True, append_images=later, duration=FRAME_MILLISECONDS, lossless=True, method=1)


def _traces(found: xr.Dataset) -> Iterator[Trace]:
    for line in np.flatnonzero(found["example_feature"].notnull()):
        views = found["example_trace"].values[..., line]
        low = views.min()
        high = views.max()
        x = np.linspace(0, 100, views.shape[1])
        heights = TRACE_HEIGHT * (high - views) / (high - low)
        lines = [" ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True)) for y in heights]
        feature = found["example_feature"].values[line]
        yield Trace(f"feature {feature:.0f}, from {three_digits(low)} to {three_digits(high)}", lines)


def _example(name: str, verdict: str, found: xr.Dataset) -> Example:
    start = found["example_start"].item()
    moment = found["example_moment"].item()
    if found["example_kind"] == "clip":
        views = found["example_clip"].values
        stills = [webp(Image.fromarray(frames[moment - start]), lossless=True, method=1) for frames in views]
        caption = f"Step {moment}, and a clip of steps {start} to {start + views.shape[1] - 1}."
        return Example(name, verdict, caption, stills, [_animation(frames) for frames in views], [])
    if found["example_kind"] == "trace":
        caption = f"Steps {start} to {start + found.sizes['example_time'] - 1}."
        return Example(name, verdict, caption, [], [], list(_traces(found)))
    return Example(name, verdict, f"Neither change showed in this episode's first {moment} steps.", [], [], [])


def galleries(results: Results, budget: float) -> Iterator[Gallery]:
    """Yield a gallery for each of the first groups. Its examples take no more than its part of `budget`, in bytes."""
    firsts: dict[str, tuple[ResultFile, AgentName]] = {}
    for file in results.files.get("reliance", ()):
        if file.agent:
            firsts.setdefault(results.study.group(file.agent), (file, file.agent))
    chosen = list(firsts.items())[:MOST_GROUPS]
    rows = verdict_rows(results)
    for group, (file, agent) in chosen:
        measured = results.read(file, "reliance")
        if "example" not in measured.dims:
            continue
        verdicts = consensus(rows[rows["agent"] == str(agent)])["verdict"]
        examples = []
        room = budget / len(chosen)
        for name in verdicts.index[verdicts.index.isin(measured["example"].values)]:
            example = _example(name, verdicts[name], measured.sel(example=name))
            room -= sum(map(len, example.stills + example.clips))
            if room >= 0:
                examples.append(example)
        yield Gallery(f"{group}, seed {agent.seed}", examples, len(verdicts) - len(examples))
