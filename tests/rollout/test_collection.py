from collections import Counter

import numpy as np
import pytest

import hprofile
import toys
from hprofile.config.environments import parse_environment
from hprofile.config.sampling import Sampling
from hprofile.environments.labels import mask_faults as faults
from hprofile.rollout.collection import Source, collect_from

ACTIONS = {"Breakout": 4, "Pong": 6, "SpaceInvaders": 6, "MsPacman": 9}


@pytest.mark.parametrize("game", ACTIONS)
def test_an_untrained_agent_gives_a_dataset_of_50(game, tmp_path):
    hprofile.collect(f"{game}NoFrameskip-v4", agents=[toys.untrained(ACTIONS[game])]).save(tmp_path / "data.nc")
    data = hprofile.LabeledDataset.load(tmp_path / "data.nc")
    assert data.observations.shape == data.labels.shape == (50, 4, 84, 84)
    assert len({sample.tobytes() for sample in data.observations}) == 50
    for frame in data.labels.reshape(-1, 84, 84):
        assert np.unique(frame).tolist() == list(range(len(data.objects) + 1))
    assert ("fruit" in data.settings["staging"]) == (game == "MsPacman")


def test_on_black_the_labels_are_what_is_lit(pong_data):
    court = np.s_[:, :, 14:77]
    assert np.array_equal(pong_data.labels[court] > 0, pong_data.observations[court] > 0)
    x = np.indices(pong_data.labels.shape)[3]
    assert x[pong_data.labels == 3].min() > 70 and x[pong_data.labels == 4].max() < 12  # paddle, opponent


def test_a_seed_decides_the_dataset():
    datasets = [hprofile.collect("hprofile:hprofile/BaselinePong-v0", toys.untrained(3), 4, seed) for seed in (0, 0, 1)]
    assert np.array_equal(datasets[0].observations, datasets[1].observations)
    assert not np.array_equal(datasets[0].observations, datasets[2].observations)


def test_twenty_sources_give_three_each_and_fifty_are_kept():
    data = hprofile.collect("hprofile/BaselinePong-v0", [toys.always(0, 3)] * 20, max_frames=400)
    counts = Counter(data.settings["sources"])
    assert (len(data), max(counts.values())) == (50, 3) and len(counts) > 16


def test_a_few_samples_are_spread_over_a_whole_game(breakout_agent):
    data = hprofile.collect("BreakoutNoFrameskip-v4", [breakout_agent], samples=6, span=3000)
    bricks = data.areas[:, 1 + data.objects.index("bricks")]
    assert bricks.min() < bricks.max() / 2


def test_the_rules_of_a_sample():
    masks = np.zeros((2, 4, 3, 3), bool)
    masks[0, :, 0, 0] = masks[1, :, 0, 1] = True
    assert list(faults(masks, "ab")) == []
    masks[1, 2, 0, 0], masks[1, 0] = True, False
    assert list(faults(masks, "ab")) == ["b was missing", "a overlapped b"]


def test_failure_says_what_was_missing_and_how_often():
    # Ms. Pac-Man's opening tune lasts longer than this.
    with pytest.raises(hprofile.HProfileError, match=r"found 0 of 5 .* 60 steps.*fruit was missing in \d+ \(100%\)"):
        hprofile.collect("MsPacmanNoFrameskip-v4", [toys.always(0, 9)], 5, max_steps=60)


def test_a_source_that_runs_dry_leaves_its_part_to_the_others():
    # In matches this short the score never changes and a still paddle never moves, so stacks soon repeat.
    short, long = (
        {"id": "hprofile/BaselinePong-v0", "max_frames": 100, "opponent_speed": 0},
        "hprofile/BaselinePong-v0",
    )
    sources = [Source("short", parse_environment(short), toys.always(0, 3))]
    data = collect_from(
        [*sources, Source("long", parse_environment(long), toys.untrained(3))], Sampling(samples=400, max_steps=100)
    )
    assert len(data) == 400 and data.settings["exhausted_sources"] == ["short"]


@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        ("Breakout", [4], "Did you mean 'BreakoutNoFrameskip-v4'"),
        ("BreakoutNoFrameskip-v4", [6], "6 outputs, but the environment has 4 actions"),
        ("BreakoutNoFrameskip-v4", [], "at least one agent"),
    ],
)
def test_bad_input(name, actions, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        hprofile.collect(name, [toys.always(0, count) for count in actions])
