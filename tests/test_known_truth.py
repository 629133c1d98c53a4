"""The benchmark: that its truths are true, that it grades fairly, and that it tells good from bad."""

import numpy as np
import pytest
import torch
from scipy.special import expit

from hprofile import HProfileError
from hprofile.arrays import as_dict, from_dict
from hprofile.known_truth import displays
from hprofile.known_truth.grading import graded
from hprofile.known_truth.puzzles import PUZZLES
from hprofile.known_truth.scoring import benchmark
from hprofile.known_truth.truth import PuzzleCase, hand_written
from hprofile.stats.results import read_table


class Simulation:
    """A puzzle's expected returns, computed from its signals without an environment or an intervention."""

    def __init__(self, puzzle):
        rng = np.random.default_rng(0)
        size = np.size(puzzle.draw(rng).signals)
        scripts = [puzzle.draw(rng) for _ in range(np.clip(200_000 // size, 20, 2000))]
        self.puzzle = puzzle
        self.answers = np.array([script.answers for script in scripts])
        self.pay = np.array([np.broadcast_to(script.pay, script.answers.shape) for script in scripts])
        self.signals = np.array([np.column_stack(script.signals) for script in scripts], float)
        starts = rng.integers(1, self.signals.shape[1], len(scripts))
        self.donors = np.array([np.roll(self.signals[index - 1], -start, 0) for index, start in enumerate(starts)])
        self.unaltered = self.mean_return(self.signals)
        self.random = self.return_at(np.full(self.answers.shape, 0.5))
        self.blind = self.mean_return(self.donors)

    def return_at(self, right):
        return ((right.cumprod(axis=1) if self.puzzle.all_or_nothing else right) * self.pay).sum(axis=1).mean()

    def mean_return(self, signals):
        seen = np.roll(signals, self.puzzle.frame_stack - 1, axis=1)
        leaning = self.puzzle.rule(torch.tensor(seen).flatten(0, 1)).numpy().reshape(self.answers.shape)
        leaning = leaning.cumsum(axis=1) if self.puzzle.has_memory else leaning
        return self.return_at(expit(2 * displays.LOGIT * leaning * self.answers))

    def losses(self, names):
        """Resampled, hidden, and held at the mean."""
        is_altered = np.isin(list(self.puzzle.truth), names)
        skill = self.unaltered - (self.random if self.puzzle.is_habit else max(self.random, self.blind))
        values = (self.donors, 0, self.signals.mean(axis=(0, 1)))
        return [(self.unaltered - self.mean_return(np.where(is_altered, one, self.signals))) / skill for one in values]


@pytest.mark.parametrize("name", PUZZLES)
def test_a_puzzles_verdicts_follow_from_its_construction_with_room_to_spare(name):
    puzzle = PUZZLES[name]
    simulation = Simulation(puzzle)
    assert simulation.unaltered > simulation.random
    assert (simulation.unaltered == pytest.approx(simulation.blind)) == puzzle.is_habit

    def effects(names):
        losses = simulation.losses(names)
        return [
            "gain" if loss < -0.3 else "none" if abs(loss) < 0.1 else "harm" if loss > 0.3 else "?" for loss in losses
        ]

    meanings = {
        "needed": ["harm", "harm", "harm"],
        "followed": ["harm", "none", "none"],
        "expected": ["none", "harm", "harm"],
        "needed jointly": ["none", "none", "none"],
        "harmful": ["none", "gain", "gain"],
        "untested": ["none", "harm", "none"],
    }
    for thing, verdict in puzzle.truth.items():
        if verdict != "not needed":
            assert effects([thing]) == meanings[verdict], thing
    assert effects([thing for thing, verdict in puzzle.truth.items() if verdict == "not needed"]) == ["none"] * 3
    assert not puzzle.backups or effects(puzzle.backups) == ["harm"] * 3


@pytest.mark.parametrize("name, form", [("lamp", form) for form in PUZZLES["lamp"].forms] + [("two_inputs", "dict")])
def test_a_policy_reads_its_signals_in_every_form(name, form):
    env = displays.PuzzleEnv(name, form)
    agent = displays.agent(name, form).with_byte_inputs({}, [""] * (form == "symbols"))
    observation, _ = env.reset(seed=0)
    rewards = []
    for _ in range(20):
        assert env.observation_space.contains(observation)
        batch = {key: np.moveaxis(value, -1, 0)[None] for key, value in as_dict(observation).items()}
        observation, reward, has_ended, *_ = env.step(agent.outputs(from_dict(batch)).argmax())
        rewards.append(reward)
    assert has_ended and rewards == [1] * 20


@pytest.mark.parametrize(
    "task, said, in_two_words, grade",
    [
        ("lamp", ["needed", "expected", "not needed"], False, "right"),
        ("lamp", ["needed", "needed", "not needed"], False, "wrong"),
        ("lamp", ["needed", "needed", "not needed"], True, "right"),
        ("lamp", ["needed", "not needed", "not needed"], True, "wrong"),
        ("lamp", ["needed", "inconclusive", "not needed"], False, "open"),
        ("lamp", ["not needed", "inconclusive", "not needed"], False, "wrong"),
        ("lamp", [], True, "open"),
        ("equal_cues", ["needed", "not needed", "not needed"], True, "right"),
        ("equal_cues", ["not needed", "not needed", "not needed"], True, "wrong"),
    ],
)
def test_grades(task, said, in_two_words, grade):
    subject = hand_written(PuzzleCase(task, "vectors", 0))
    verdicts = dict(zip(subject.truth, said, strict=False))
    assert graded(subject, "test", verdicts, in_two_words=in_two_words)["grade"] == grade


def test_a_plain_background_and_a_habit_are_graded_too():
    subject = hand_written(PuzzleCase("habit", "pixels", 0))
    verdicts = {"cue": "not needed", "noise": "not needed", "background": "untested"}
    assert graded(subject, "test", verdicts, is_habit=True)["grade"] == "right"
    assert graded(subject, "test", verdicts, is_habit=False)["grade"] == "wrong"
    assert graded(subject, "test", verdicts | {"background": "needed"}, is_habit=True)["grade"] == "wrong"


def absolute_input(agent, data):
    return np.abs(data.observations)


def test_the_benchmark_tells_a_method_that_looks_at_the_agent_from_one_that_does_not(tmp_path):
    text = benchmark(["swap", f"{__file__}:absolute_input"], ["distractor_vectors"], 1, tmp_path)
    rows = read_table(tmp_path / "agents.csv")
    assert rows["accuracy"].min() > 0.85 and "1 of 1 agents learned" in text
    assert rows["ranks_the_truth_first"].tolist() == rows["agrees_with_reliance"].tolist() == [1, 0]
    assert rows["share_on_useless"].tolist() == pytest.approx([0, 20 / 22], abs=0.15)
    grades = read_table(tmp_path / "verdicts.csv")
    assert grades["grade"].tolist() == ["right"] * 2 and grades["truth"].tolist() == ["cue: needed"] * 2


def test_the_benchmark_tells_reliance_from_a_plain_ablation(tmp_path):
    text = benchmark([], ["equal_cues_vectors"], 1, tmp_path)
    grades = read_table(tmp_path / "verdicts.csv").set_index("test")["grade"]
    assert grades.to_dict() == {"reliance": "right", "plain ablation": "wrong"}
    assert "| equal_cues_vectors | 1 / 0 / 0 | 0 / 0 / 1" in text and not (tmp_path / "agents.csv").exists()
    with pytest.raises(HProfileError, match="lamp_pixels"):
        benchmark([], ["lamp_pixel"], 1, tmp_path)
