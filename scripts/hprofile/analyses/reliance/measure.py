"""What an agent does and scores without each object, in the same seeded games as with it."""

import functools
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import xarray as xr
from torch import nn

from hprofile.agents.agent import Agent
from hprofile.analyses.descriptor import Options
from hprofile.analyses.subject import Subject
from hprofile.arrays import as_bytes
from hprofile.config.environments import Environment
from hprofile.config.sampling import Evaluation
from hprofile.datasets import LabeledDataset
from hprofile.environments.labeled import LabeledEnv
from hprofile.environments.removal import ObjectsRemoved
from hprofile.play.games import SeededGame, play_out
from hprofile.progress import Progress
from hprofile.storage.store import evenly_spaced


class Move(NamedTuple):
    """What an agent saw at one step, and what it chose."""

    seen: int  # a checksum of the observation
    action: Any


class _RandomPlay(Agent):
    def __init__(self) -> None:
        super().__init__(nn.Identity(), nn.Identity())

    def actions(self, observations: Any, space: gym.Space, rngs: Sequence[np.random.Generator]) -> list[Any]:
        space.seed(int(rngs[0].integers(2**31)))
        return [space.sample() for _ in rngs]


class _RecordedGame(SeededGame):
    """A game that notes what the agent sees and chooses. With a script, the script's actions are the ones played."""

    script: Sequence[Move] = ()

    def start(self, *seed: int) -> None:
        super().start(*seed)
        self.moves: list[Move] = []

    def step(self, action: Any) -> None:
        turn = len(self.moves)
        self.moves.append(Move(zlib.crc32(as_bytes(self.observation)), action))
        super().step(self.script[turn].action if turn < len(self.script) else action)


class _Games:
    def __init__(self, make: Callable[[], LabeledEnv], evaluation: Evaluation) -> None:
        self._all = [_RecordedGame(make()) for _ in range(evaluation.episodes)]
        self._seed, self._limit = evaluation.seed, evaluation.max_steps
        self.actions = self._all[0].env.action_space

    def score(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        return self._scripted(agent, [()] * len(self._all), self._limit)

    def replay(self, agent: Agent, scripts: Sequence[Sequence[Move]]) -> list[list[Move]]:
        """Give what the agent would have seen and chosen in the scripts' states, with the same random draws."""
        self._scripted(agent, scripts, max(map(len, scripts)))
        return self.moves()

    def _scripted(self, agent: Agent, scripts: Sequence[Sequence[Move]], steps: int) -> tuple[np.ndarray, np.ndarray]:
        for game, script in zip(self._all, scripts, strict=False):
            game.script = script
        self._played = self._all[: len(scripts)]
        return play_out(agent, self._played, self._seed, steps)

    def moves(self) -> list[list[Move]]:
        return [game.moves for game in self._played]

    def close(self) -> None:
        for game in self._all:
            game.env.close()


def _changes(script: Sequence[Move], replayed: Sequence[Move], space: gym.Space) -> tuple[float, float]:
    """Give the part of the observations that differ, and that of the actions or their mean relative change."""
    count = min(len(script), len(replayed))
    (seen, actions), (seen_again, chosen) = (map(np.array, zip(*m[:count], strict=True)) for m in (script, replayed))
    if not isinstance(space, gym.spaces.Box):
        return np.mean(seen != seen_again), np.mean(actions != chosen)
    width = space.high.astype(float) - space.low
    return np.mean(seen != seen_again), np.mean(abs(actions - chosen) / np.where((width > 0) & (width < 1e9), width, 1))


def play_without_objects(
    agent_of: Callable[[int], Agent],
    steps: list[int],
    environment: Environment,
    data: LabeledDataset,
    options: dict[str, Any],
    name: str = "",
) -> xr.Dataset:
    """Play each condition at the chosen steps.

    Scores are along `episode`, which has one seed throughout, and the changes in actions are along `replay`.
    """
    evaluation, conditions = Evaluation(**options["evaluation"]), options["conditions"]
    chosen, colour = evenly_spaced(steps, evaluation.checkpoints), tuple(options["colour"])
    progress = Progress(f"reliance of {name}", (1 + len(conditions)) * len(chosen), "sets of games")

    def games_without(members: Sequence[str], intervention: str) -> closing[_Games]:
        return closing(
            _Games(functools.partial(ObjectsRemoved, environment, members, intervention, colour, data), evaluation)
        )

    unaltered, scripts, repeatable, altered, changes = [], {}, [], [], []
    with games_without([], "hide") as games:
        random = games.score(_RandomPlay())[0]
        untrained = games.score(agent_of(0).acting(evaluation.act))[0] if 0 in steps else np.full_like(random, np.nan)
        for step in chosen:
            agent = agent_of(step).acting(evaluation.act)
            unaltered.append(games.score(agent))
            scripts[step] = [moves[: options["span"]] for moves in games.moves()[: options["replays"]]]
            first = scripts[step][0]
            repeatable.append(_changes(first, games.replay(agent, [first])[0], games.actions)[0] == 0)
            progress.update(len(unaltered))
    for condition in conditions:
        with games_without(condition["members"], condition["intervention"]) as games:
            for step in chosen:
                agent = agent_of(step).acting(evaluation.act)
                altered.append(games.score(agent))
                pairs = zip(scripts[step], games.replay(agent, scripts[step]), strict=True)
                changes.append([_changes(*pair, games.actions) for pair in pairs])
                progress.update(len(unaltered) + len(altered))

    by_game, by_replay = ("condition", "step", "episode"), ("condition", "step", "replay")
    scores = np.reshape(altered, (len(conditions), len(chosen), 2, -1))
    differing = np.reshape(changes, (len(conditions), len(chosen), -1, 2))
    differing[:, ~np.array(repeatable)] = np.nan  # the replays were of other states
    variables = {
        "score": (by_game, scores[:, :, 0]),
        "cut_off": (by_game, scores[:, :, 1] > 0),
        "unaltered": (by_game[1:], [score for score, _ in unaltered]),
        "unaltered_cut_off": (by_game[1:], [cut_off for _, cut_off in unaltered]),
        "random": ("episode", random),
        "untrained": ("episode", untrained),
        "input_change": (by_replay, differing[..., 0]),
        "action_change": (by_replay, differing[..., 1]),
    }
    named = {key: ("condition", [condition[key] for condition in conditions]) for key in ("object", "intervention")}
    return xr.Dataset(variables, {"step": chosen, **named})


def measure(subject: Subject, options: Options) -> xr.Dataset:
    """Play the subject's games with all objects, and without each in turn."""
    return play_without_objects(
        subject.agent, subject.steps, subject.environment, subject.dataset(), options, subject.name
    )
