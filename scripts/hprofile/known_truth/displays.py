"""A puzzle as an environment and an agent: its signals drawn as observations, and read back from them."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from hprofile.arrays import Observation
from hprofile.known_truth.puzzles import PUZZLES, Form
from hprofile.policies.agent import Agent

LANE, WIDTH, BOX = 6, 32, 3  # each object is a box in a lane of its own, in the left or the right half of a picture
DARK, BRIGHT = 20, 255
CELLS = 8  # in a row of a grid
IN_PICTURE = 2  # how many of a dict's objects are
LOGIT = 20.0  # for a rule's value of 1


class PuzzleEnv(gym.Env):
    """One of `PUZZLES`, shown in one form."""

    def __init__(self, name: str, form: Form) -> None:
        self.puzzle = PUZZLES[name]
        self.form = form
        self.action_space = gym.spaces.Discrete(2)
        self._varies = np.array([name not in self.puzzle.still for name in self.puzzle.truth])
        count = len(self._varies)
        picture = gym.spaces.Box(0, 255, (4 * LANE, WIDTH, 1), np.uint8)
        spaces: dict[Form, gym.Space] = {
            "vectors": gym.spaces.Box(-2, 2, (count,)),
            "pixels": picture,
            "dict": gym.spaces.Dict(picture=picture, vector=gym.spaces.Box(-2, 2, (count - IN_PICTURE,))),
            "channels": gym.spaces.Box(0, 1, (CELLS, CELLS, count)),
            "symbols": gym.spaces.Box(0, count, (CELLS, CELLS, 1), np.uint8),
        }
        self.observation_space = spaces[form]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        script = self.puzzle.draw(self.np_random)
        self._answers = script.answers
        self._pay = np.broadcast_to(script.pay, script.answers.shape)
        self._signals = np.column_stack(script.signals)
        self._jitter = self.np_random.random(self._signals.shape) * self._varies
        self._time = 0
        self._is_flawless = True
        return self._observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        is_right = bool(action == (self._answers[self._time] > 0))
        self._is_flawless &= is_right
        is_paid = self._is_flawless if self.puzzle.all_or_nothing else is_right
        reward = float(self._pay[self._time]) * is_paid
        has_ended = self._time == len(self._answers) - 1
        self._time += not has_ended
        return self._observe(), reward, has_ended, False, {}

    def _observe(self) -> Observation:
        signals = self._signals[self._time]
        jitter = self._jitter[self._time]
        match self.form:
            case "vectors":
                return _vector(signals, jitter)
            case "pixels":
                return _picture(signals, jitter)
            case "dict":
                return {
                    "picture": _picture(signals[:IN_PICTURE], jitter[:IN_PICTURE]),
                    "vector": _vector(signals[IN_PICTURE:], jitter[IN_PICTURE:]),
                }
        grid = np.zeros((CELLS, CELLS, len(signals)), np.float32)
        for row in np.flatnonzero(signals):
            grid[row, int((jitter[row] + (signals[row] > 0)) * CELLS / 2), row] = 1
        if self.form == "channels":
            return grid
        return (grid @ np.arange(1, len(signals) + 1))[..., None].astype(np.uint8)


def _vector(signals: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    return (signals * (1 + 0.1 * jitter)).astype(np.float32)


def _picture(signals: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    picture = np.full((4 * LANE, WIDTH, 1), DARK, np.uint8)
    rows = LANE - BOX  # in which a box may start
    columns = WIDTH // 2 - BOX - 1
    for lane, (signal, shift) in enumerate(zip(signals.tolist(), jitter.tolist(), strict=True)):
        if signal:
            down, across = divmod(int(shift * rows * columns), columns)
            y = lane * LANE + 1 + down
            x = (signal > 0) * WIDTH // 2 + 1 + across
            picture[y : y + BOX, x : x + BOX] = BRIGHT
    return picture


class Rule(nn.Module):
    """A puzzle's rule, on the signals that it reads from the oldest frame of an observation."""

    def __init__(self, name: str, form: Form) -> None:
        super().__init__()
        self.rule = PUZZLES[name].rule
        self.count = len(PUZZLES[name].truth)
        self.form = form

    def forward(self, x: Any) -> Tensor:
        return self.rule(self._signals(x)[:, : self.count])[:, None]

    def _signals(self, x: Any) -> Tensor:
        match self.form:
            case "vectors":
                return x
            case "pixels":
                return _boxes(x)
            case "dict":
                return torch.cat([_boxes(x["picture"])[:, :IN_PICTURE], x["vector"]], dim=1)
        return _right_less_left(x.sum(dim=1) > 0)


def _boxes(pictures: Tensor) -> Tensor:
    by_row = _right_less_left(pictures[:, 0] > 0.5)
    return by_row.unflatten(1, (-1, LANE)).sum(dim=2) / BOX**2


def _right_less_left(is_lit: Tensor) -> Tensor:
    left, right = is_lit.float().chunk(2, dim=-1)
    return (right - left).sum(dim=-1)


def agent(name: str, form: Form) -> Agent:
    """Return a puzzle's policy."""
    head = nn.Linear(1, 2, bias=False)
    head.weight.data = torch.tensor([[-LOGIT], [LOGIT]])
    return Agent(Rule(name, form), head, memory=_running_sum() if PUZZLES[name].has_memory else None)


def _running_sum() -> nn.LSTMCell:
    """Return an LSTM whose gates are all open, so that its cell adds up its inputs."""
    cell = nn.LSTMCell(1, 1)
    cell.weight_ih.data = torch.tensor([[0.0], [0.0], [1.0], [0.0]])
    cell.bias_ih.data = torch.tensor([20.0, 20.0, 0.0, 20.0])
    nn.init.zeros_(cell.weight_hh)
    nn.init.zeros_(cell.bias_hh)
    return cell


def environment(name: str, form: Form) -> dict[str, Any]:
    """Return a puzzle's entry as under a config's `environments`, with its objects."""
    puzzle = PUZZLES[name]
    objects = {thing: _selection(index, form) for index, thing in enumerate(puzzle.truth) if thing != "background"}
    entry = {"factory": f"{__name__}:PuzzleEnv", "options": {"name": name, "form": form}, "objects": objects}
    return entry | {"frame_stack": puzzle.frame_stack} if puzzle.frame_stack > 1 else entry


def _selection(index: int, form: Form) -> dict[str, Any]:
    box = {"y": [LANE * index, LANE * (index + 1)], "colour": [BRIGHT] * 3}
    feature = {"input": "vector", "features": [index - IN_PICTURE]}
    selections: dict[Form, dict[str, Any]] = {
        "vectors": {"features": [index]},
        "pixels": box,
        "dict": box | {"input": "picture"} if index < IN_PICTURE else feature,
        "channels": {"channel": index},
        "symbols": {"channel": 0, "value": index + 1},
    }
    return selections[form]
