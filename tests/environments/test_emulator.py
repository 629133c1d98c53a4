"""The emulator loads its ROM once, and still plays what ALE plays when it loads it for every episode."""

import ale_py
import gymnasium as gym
import numpy as np
import pytest

import hprofile
import toys
from hprofile.environments.atari.emulator import install_emulator, make_game


def trace(env, seed):
    """Two episodes' worth of RAM and rewards, of which the second starts without a seed."""
    found = []
    for start in (seed, None):
        found.append(env.reset(seed=start)[0].tobytes())
        for action in np.random.default_rng(0).integers(env.action_space.n, size=250):
            ram, reward, terminated, *_ = env.step(action)
            found.append((ram.tobytes(), reward))
            if terminated:
                break
    return found


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("BreakoutNoFrameskip-v4", {}),
        ("ALE/Breakout-v5", {}),
        ("ALE/MsPacman-v5", {"repeat_action_probability": 0.6}),
        ("ALE/SpaceInvaders-v5", {"mode": 3, "difficulty": 1, "frameskip": (2, 5)}),
    ],
)
def test_episodes_are_ales_own_frame_for_frame(name, options):
    options |= {"obs_type": "ram"}
    theirs, ours, adopted = gym.make(name, **options), make_game(name, **options), gym.make(name, **options)
    trace(adopted, 9)  # a factory may have played in it
    install_emulator(adopted)
    for seed in (0, 2**31 - 5, 0):
        assert trace(theirs, seed) == trace(ours, seed) == trace(adopted, seed)


GYMNASIUMS = ["gymnasium.wrappers:AtariPreprocessing"]


@pytest.mark.parametrize(
    "env",
    [
        "BreakoutNoFrameskip-v4",
        hprofile.atari("ALE/Breakout-v5", sticky=0.25),
        {"id": "BreakoutNoFrameskip-v4", "wrappers": GYMNASIUMS, "frame_stack": 4},
    ],
    ids=["built in", "sticky", "wrappers"],
)
def test_a_rom_is_loaded_once_for_each_emulator(env, monkeypatch):
    loaded, load = [], ale_py.ALEInterface.loadROM
    monkeypatch.setattr(ale_py.ALEInterface, "loadROM", lambda ale, path: (loaded.append(ale), load(ale, path)))
    hprofile.reliance(toys.always(1, 4), env, episodes=5, max_episodes=5, max_steps=3, cores=1)
    assert len(loaded) == len(set(map(id, loaded))) <= 20  # for 30 episodes and their replays
