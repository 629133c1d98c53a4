"""One game, with the agent's saliency at each of its steps."""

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
from hprofile.errors import HProfileWarning
from hprofile.pictures import first_image, newest, picture
from hprofile.policies.agent import Agent
from hprofile.progress import progress
from hprofile.rollout.games import SeededGame, advance, ready_for
from hprofile.rollout.samples import Recorder, Sample, WindowRecorder, dataset_of
from hprofile.saliency.profiles import profile_of
from hprofile.shares import by_group, shares

BATCH = 8  # steps that are explained together, since each call traces the network
OPENING = 200  # steps, which stand in for an object that is taken away. A batch's own would say nothing
MOST_OBJECTS = 10  # past these their groups are shown


class Moment(NamedTuple):
    """What is shown of a game just before an action."""

    step: int
    score: float
    game: np.ndarray  # the full-size frame in RGB. It is empty where an environment has none
    view: np.ndarray  # the agent's image as a picture
    saliency: np.ndarray  # (y, x), summed over frames
    shares: dict[str, float]  # of this observation alone
    places: dict[str, tuple[float, float]]  # (y, x) of the top of each object in view, as parts of the image's sides


class _Look(NamedTuple):
    step: int
    score: float
    game: np.ndarray
    sample: Sample


def places_of(labels: np.ndarray, objects: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Find each object's first pixel in the last of these (frame, y, x) labels that shows it."""
    places = {}
    for number, name in enumerate(objects, 1):
        if len(pixels := np.argwhere(labels[::-1] == number)):
            _, y, x = pixels[0]
            places[name] = y / labels.shape[1], x / labels.shape[2]
    return places


class Episode:
    """The moments of a game that has been started, to its end or for at most so many steps."""

    def __init__(self, agent: Agent, game: SeededGame, environment: Environment, method: Method, steps: int) -> None:
        self._player = ready_for(agent, game)
        self._agent, self._game, self._environment, self._method, self._steps = agent, game, environment, method, steps
        self._recorder = (
            Recorder(game, agent.masked) if agent.memory is None else WindowRecorder(game, agent.masked, Sampling())
        )
        self.played = 0

    def __iter__(self) -> Iterator[Moment]:
        looks, bar = self._looks(), progress(description="playing", unit="steps at most", total=self._steps)
        has_vectors = any(np.ndim(part) == 1 for part in as_dict(self._game.observation).values())
        needs_them = has_vectors or self._method.type in ("swap", "integrated_gradients")
        opening = list(itertools.islice(looks, OPENING if needs_them else 1))
        looks, reference = itertools.chain(opening, looks), self._dataset(opening)
        while batch := list(itertools.islice(looks, BATCH)):
            yield from self._explained(batch, reference)
            bar.update(len(batch))

    def _looks(self) -> Iterator[_Look]:
        game, record = self._game, self._game.env.record
        while self.played < self._steps and not record.finished:
            yield _Look(self.played, record.score, record.picture(), self._recorder.sample())
            advance(self._player, [game])
            self._recorder.note()
            self.played += 1

    def _dataset(self, looks: Sequence[_Look]) -> LabeledDataset:
        samples = [look.sample for look in looks]
        return dataset_of(self._environment, self._game.env.action_space, samples, self._recorder.settings)

    def _explained(self, looks: Sequence[_Look], reference: LabeledDataset) -> Iterator[Moment]:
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
            yield Moment(look.step, look.score, look.game, view, heat, dict(zip(names, share, strict=True)), places)
