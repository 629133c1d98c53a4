"""Objects without hand work: proposed ones, channels and symbols."""

import gymnasium as gym
import numpy as np
import pytest
import yaml
from torch import nn

import hprofile
import own_games
import toys
from hprofile import HProfileError, environments
from hprofile.cli import main
from hprofile.config.environments import parse_environment
from hprofile.interventions import Freeze, Recolour
from plain_agents import layer


class Cells(gym.Env):
    """A goal to the left or the right, and a decoy, as MinAtar's channels or as MiniGrid's symbols."""

    def __init__(self, symbols=False):
        self.symbols, self.action_space = symbols, gym.spaces.Discrete(2)
        self.observation_space = gym.spaces.Box(0, 255 if symbols else 1, (5, 5, 3), np.uint8 if symbols else bool)

    def observe(self):
        grid = np.zeros((5, 5, 3), self.observation_space.dtype)
        self.side, decoy = self.np_random.integers(2), self.np_random.integers(5)
        if self.symbols:
            grid[..., 0], grid[0, 4 * self.side], grid[3, decoy] = 1, (8, 1, 0), (6, 2, 0)
        else:
            grid[0, 4 * self.side, 0] = grid[3, decoy, 1] = True
        return grid

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        reward, self.steps = float(action == self.side), self.steps + 1
        return self.observe(), reward, self.steps == 20, False, {}


def seeker():
    weights = np.zeros((2, 75))
    weights[0, 0] = weights[1, 4] = 1e4
    return hprofile.Agent(nn.Sequential(nn.Flatten(), layer(weights.tolist()), nn.ReLU()), layer([[1, 0], [0, 1]]))


SYMBOLS = {"goal": {"channel": 0, "value": 8}, "ball": {"channel": 0, "value": [5, 6]}}


@pytest.mark.parametrize(
    ("keys", "goal", "decoy"),
    [
        ({"objects": "channels"}, "channel_0", "channel_1"),
        ({"options": {"symbols": True}, "objects": SYMBOLS}, "goal", "ball"),
    ],
)
def test_a_grid_is_diagnosed_from_one_line(keys, goal, decoy):
    found = hprofile.diagnose(seeker(), Cells, cores=1, samples=8, budget=20_000, **keys)
    verdicts = found.reliance.drop_duplicates("object").set_index("object")["verdict"]
    assert (verdicts[goal], verdicts[decoy]) == ("needed", "not needed")
    assert found.trajectories["share"].sel({"method": "swap", "object": goal}).item() == 1


def test_a_symbol_is_its_whole_cell_and_can_be_frozen_but_not_recoloured():
    settings = parse_environment({"factory": Cells, "options": {"symbols": True}, "objects": SYMBOLS})
    env = toys.altered(settings, [Freeze(["ball"])])
    first, _ = env.reset(seed=0)
    assert np.bincount(env.labels().ravel()).tolist() == [69, 3, 3]
    assert all(np.array_equal(env.step(0)[0][0] == 6, first[0] == 6) for _ in range(5))
    with pytest.raises(HProfileError, match="no colour"):
        toys.altered(settings, [Recolour(["ball"], (255, 0, 0))]).reset(seed=0)


def test_proposed_objects_are_the_games_own_and_are_marked():
    settings = parse_environment({"factory": own_games.Catch, "objects": "auto"})
    assert all(name.startswith("auto_") and "automatically" in settings.meanings[name] for name in settings.objects)
    env = environments.make(settings)
    env.reset(seed=5)
    for truth in env.unwrapped.masks().values():
        (label,) = np.unique(env.labels()[0][truth])
        assert np.array_equal(env.labels()[0] == label, truth) and "still" not in settings.objects[label - 1]
    assert parse_environment(settings.plain()).plain() == settings.plain()


def test_the_command_proposes_pongs_objects_in_yaml_that_can_be_used(tmp_path, capsys):
    assert main(["objects", "PongNoFrameskip-v4", "--out", str(tmp_path / "objects.png")]) == 0
    entry = yaml.safe_load(capsys.readouterr().out)
    proposed, built_in = (environments.make(parse_environment(one)) for one in (entry, "PongNoFrameskip-v4"))
    for env in (proposed, built_in):
        env.reset(seed=0)
        for _ in range(22):
            env.step(0)
    masks = proposed.raw.screens[-1].masks.values()
    for name, truth in built_in.raw.screens[-1].masks.items():
        assert truth.any() and any(np.array_equal(truth, mask) for mask in masks), name
    assert (tmp_path / "objects.png").stat().st_size > 5000


@pytest.mark.parametrize(
    ("env", "objects", "message"),
    [
        ("CartPole-v1", "auto", "only in RGB pictures"),
        ("CartPole-v1", "channels", "one input with channels"),
        (Cells, {"a": {"channel": 3}}, "run from 0 to 2"),
        (Cells, {"a": {"value": 3}}, "needs a 'channel'"),
        (Cells, {"a": {"channel": 0}, "b": "white"}, "every object has a 'channel'"),
    ],
)
def test_bad_input(env, objects, message):
    with pytest.raises(HProfileError, match=message):
        hprofile.collect(env, seeker(), objects=objects)
