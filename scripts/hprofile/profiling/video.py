"""One episode, with the agent's saliency at each of its steps."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.arrays import NamedInputs, as_dict, joined
from hprofile.config.environments import Environment
from hprofile.config.methods import Method
from hprofile.config.sampling import Sampling
from hprofile.datasets import LabeledDataset
from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileWarning
from hprofile.pictures import first_image, newest, picture, places_of
from hprofile.policies.agent import AnyAgent
from hprofile.policies.interface import Interface
from hprofile.progress import progress
from hprofile.rollout.episode import Episode
from hprofile.rollout.loop import play_one, ready_for
from hprofile.rollout.samples import Sample, SampleRecorder, WindowRecorder, dataset_of
from hprofile.saliency.profiles import profile_of
from hprofile.shares import by_group, shares

BATCH = 8  # steps that are explained together, since each call traces the network
OPENING = 200  # steps, which stand in for an object that is taken away. A batch's own would say nothing
MOST_OBJECTS = 10  # past these their groups are shown


class VideoFrame(NamedTuple):
    """What is shown of an episode just before an action."""

    step: int
    episode_return: float
    screen: np.ndarray  # the full-size picture in RGB
    view: np.ndarray  # the agent's image as a picture
    saliency: np.ndarray  # (y, x), summed over frames
    shares: dict[str, float]  # of this observation alone
    places: dict[str, tuple[float, float]]  # (y, x) of the top of each object in view, as parts of the image's sides


class _Look(NamedTuple):
    step: int
    episode_return: float
    screen: np.ndarray
    sample: Sample


class ExplainedEpisode:
    """The frames of a video of one episode. `steps` counts those that have been played."""

    def __init__(
        self, agent: AnyAgent, env: ObjectEnv, settings: Environment, episode: Episode, method: Method
    ) -> None:
        self.steps = 0
        self._agent = agent
        self._env = env
        self._environment = settings
        self._episode = episode
        self._method = method

    def __iter__(self) -> Iterator[VideoFrame]:
        looks = self._looks()
        opening = [next(looks)]
        has_vectors = any(np.ndim(part) == 1 for part in as_dict(self._env.observation).values())
        if has_vectors or self._method.type in ("swap", "integrated_gradients"):
            opening += itertools.islice(looks, OPENING - 1)
        reference = self._dataset(opening)
        looks = itertools.chain(opening, looks)
        with progress(description="playing", unit="steps at most", total=self._episode.max_steps) as bar:
            while batch := list(itertools.islice(looks, BATCH)):
                yield from self._explained(batch, reference)
                bar.update(len(batch))

    def _looks(self) -> Iterator[_Look]:
        agent, raw = self._agent, self._env.raw
        for run in play_one(agent, self._env, self._episode):
            self.steps = run.steps
            if not run.steps:
                has_memory = ready_for(agent, self._env).initial_state is not None
                self._recorder = (
                    WindowRecorder(run, agent.masked, Sampling()) if has_memory else SampleRecorder(run, agent.masked)
                )
            if not run.done:
                self._recorder.observe()
                yield _Look(run.steps, raw.episode_return, raw.screens[-1].picture(), self._recorder.sample())

    def _dataset(self, looks: Sequence[_Look]) -> LabeledDataset:
        samples = [look.sample for look in looks]
        return dataset_of(self._environment, Interface.of_env(self._env), samples, self._recorder.settings)

    def _explained(self, looks: Sequence[_Look], reference: LabeledDataset) -> Iterator[VideoFrame]:
        data = self._dataset(looks)
        data.reference = reference
        chunks: list[NamedInputs] = []

        def keeping(maps: Iterable[NamedInputs]) -> Iterator[NamedInputs]:
            for chunk in maps:
                chunks.append(chunk)
                yield chunk

        # In play an object is often off the screen, and the picture shows that.
        with warnings.catch_warnings(action="ignore", category=HProfileWarning):
            profile = profile_of(self._agent, data, self._method, keeping)
        maps = joined(chunks)
        profile = by_group(profile) if len(data.objects) > MOST_OBJECTS else profile
        saliency = np.abs(first_image(maps)).sum(axis=1)
        names, found = profile["object"].values.tolist(), shares(profile["sample_h"].values)
        images, labels = first_image(data.observations), first_image(data.labels)
        for look, image, label, heat, share in zip(looks, images, labels, saliency, found, strict=True):
            view = picture(newest(image, data.settings), self._environment.shown_channels)
            places = places_of(newest(label, data.settings), data.objects)
            yield VideoFrame(
                look.step, look.episode_return, look.screen, view, heat, dict(zip(names, share, strict=True)), places
            )
