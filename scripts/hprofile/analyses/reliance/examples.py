"""What an agent was shown: a short stretch of one episode, unaltered and with each object resampled and blank."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image

from hprofile.analyses.reliance.ablations import Ablations
from hprofile.analyses.reliance.settings import BLANK, RESAMPLE
from hprofile.arrays import Arrays, as_dict
from hprofile.parallel import single_threaded
from hprofile.pictures import picture
from hprofile.policies.distributions import Action
from hprofile.policies.policy import Policy, RandomPolicy
from hprofile.rollout.episode import Episode
from hprofile.rollout.pool import EnvPool

VIEWS = ("normal", RESAMPLE, BLANK)
MOST_EXAMPLES = 20
SEARCHED_STEPS = 150  # at the episode's start, for a moment at which the object differs
MOST_BYTES = 40_000_000  # of one replay's observations
CLIP_STEPS = 16
TRACE_STEPS = 50
TRACED_FEATURES = 3
LONGEST_SIDE = 256  # of a stored picture


class _Replay(NamedTuple):
    observations: Arrays  # each input along the steps
    actions: list[Action]


def _play(envs: EnvPool, policy: Policy, episode: Episode) -> _Replay:
    observations = []
    actions = []
    for run in envs.play(policy, [episode], every_step=True):
        inputs = {name: np.array(values) for name, values in as_dict(run.env.observation).items()}
        observations.append(inputs)
        if run.steps:
            actions.append(run.choice)
        if len(actions) >= CLIP_STEPS and len(actions) * sum(part.nbytes for part in inputs.values()) > MOST_BYTES:
            break
    return _Replay({name: np.array([step[name] for step in observations]) for name in observations[0]}, actions)


def _moment(views: np.ndarray) -> int:
    """Return the step of (view, step, ...) at which both altered views differ most from the normal one."""
    normal = views[0].astype(np.float32)
    changed = np.array([abs(view - normal).reshape(len(view), -1).sum(axis=1) for view in views[1:]])
    away_from_start = np.minimum(np.arange(views.shape[1]), CLIP_STEPS)
    return int(np.lexsort([away_from_start, changed.sum(axis=0), changed.min(axis=0)])[-1])


def _window(moment: int, length: int, steps: int) -> np.ndarray:
    """Return so many steps around a moment, or all if there are fewer."""
    start = max(min(moment - length // 2, steps - length), 0)
    return np.arange(start, min(start + length, steps))


def _clip(views: np.ndarray, channels: Sequence[int]) -> xr.Dataset:
    """Return the pictures around the best moment of (view, step, channel, y, x)."""
    moment = _moment(views[:, :, list(channels) or slice(None)])
    steps = _window(moment, CLIP_STEPS, views.shape[1])
    # They are drawn as one image, so that all get the same contrast.
    chosen = views[:, steps]
    count, length, depth, height, width = chosen.shape
    sheet = picture(np.moveaxis(chosen, 2, 0).reshape(depth, -1, width), channels)
    factor = math.ceil(max(height, width) / LONGEST_SIDE)
    frames = np.array([Image.fromarray(frame).reduce(factor) for frame in sheet.reshape(-1, height, width, 3)])
    pictures = frames.reshape(count, length, *frames.shape[1:])
    dims = ("example_view", "example_frame", "example_y", "example_x", "example_colour")
    return xr.Dataset({"example_clip": (dims, pictures), "example_start": steps[0], "example_moment": moment})


def _traces(views: np.ndarray) -> xr.Dataset:
    """Return the features that differ most around the best moment of (view, step, feature). Spare places are NaN."""
    moment = _moment(views)
    steps = _window(moment, TRACE_STEPS, views.shape[1])
    chosen = views[:, steps].astype(np.float32)
    change = abs(chosen[1:] - chosen[0]).sum(axis=(0, 1))
    features = np.sort(np.argsort(-change, kind="stable")[: min(np.count_nonzero(change), TRACED_FEATURES)])
    variables = {
        "example_trace": (("example_view", "example_time", "example_line"), chosen[..., features]),
        "example_feature": ("example_line", features.astype(np.float32)),
    }
    return xr.Dataset(variables | {"example_start": steps[0], "example_moment": moment}).pad(
        example_line=(0, TRACED_FEATURES - len(features))
    )


def _example(replays: Sequence[_Replay], channels: Sequence[int]) -> xr.Dataset:
    """Show the first image input if it differs between the replays, or else any other input that does."""
    inputs = {name: np.array([one.observations[name] for one in replays]) for name in replays[0].observations}
    image = next((views for views in inputs.values() if views.ndim == 5), None)
    if image is not None and (image != image[0]).any():
        return _clip(image, channels).assign(example_kind="clip")
    for views in inputs.values():
        if (views != views[0]).any():
            return _traces(views.reshape(*views.shape[:2], -1)).assign(example_kind="trace")
    steps = len(replays[0].actions)
    return xr.Dataset({"example_start": 0, "example_moment": steps, "example_kind": "unchanged"})


def _joined(examples: Sequence[xr.Dataset], objects: Sequence[str]) -> xr.Dataset:
    """Stack the examples, with zeros for the clip or the traces that one does not have."""
    spare = {name: xr.zeros_like(values) for example in examples for name, values in example.items()}
    joined = xr.concat([xr.Dataset(spare | dict(example)) for example in examples], "example")
    return joined.assign_coords(example=list(objects), example_view=list(VIEWS))


def record_examples(ablations: Ablations, rows: pd.DataFrame) -> xr.Dataset:
    """Replay the start of the first episode with each object resampled and blank, and keep a short stretch of each.

    The replays repeat the unaltered actions, so that all three views are of the same moments.

    Args:
        ablations: One checkpoint's episodes.
        rows: Its verdicts. Of many objects, those with the largest effects are shown.

    Returns:
        Along `example`, which names the objects: `example_kind`, which is "clip", "trace" or "unchanged";
        `example_clip`, or `example_trace` with its `example_feature`; the step `example_start` at which that begins;
        and the step `example_moment` at which the views differ most. There is nothing if a seed does not repeat an
        episode.
    """
    effects = rows.set_index("object")[["loss", "blank_loss"]].abs().max(axis=1).fillna(0)
    names = effects.nlargest(MOST_EXAMPLES).index.tolist()
    envs = ablations.envs
    unaltered = ablations.episode(0)
    unaltered = unaltered._replace(max_steps=min(unaltered.max_steps or SEARCHED_STEPS, SEARCHED_STEPS))
    with single_threaded():
        normal = _play(envs, ablations.load_policy(), unaltered)

    def replay(episode: Episode) -> _Replay:
        scripted = episode._replace(actions=normal.actions, max_steps=len(normal.actions))
        return _play(envs, RandomPolicy(masked=False), scripted)

    again = replay(unaltered).observations
    if not all(np.array_equal(values, again[name]) for name, values in normal.observations.items()):
        return xr.Dataset()
    examples = []
    for name in names:
        altered = [replay(ablations.episode(0, (name,), kind)) for kind in VIEWS[1:]]
        examples.append(_example([normal, *altered], envs.settings.shown_channels))
    return _joined(examples, names)
