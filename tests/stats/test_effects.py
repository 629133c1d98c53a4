"""Effects, verdicts and regressions of the counterfactual tests, on made-up trials with known structure."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from hprofile.analyses.counterfactuals import regressions
from hprofile.analyses.counterfactuals.settings import Hypothesis
from hprofile.analyses.counterfactuals.tables import verdicts
from hprofile.analyses.counterfactuals.trials import Trials
from hprofile.stats.effects import Effect, joint_verdict, ratio_interval


def effect(size, noise=0.01, n=20):
    rng = np.random.default_rng(0)
    control = rng.uniform(1, 2, n)
    return Effect(control, control * (1 + size + noise * rng.standard_normal(n)))


def trials(saliency, reward=None, doses=(None,), over=None, **settings):
    """The arrays are (episode, 1 + doses, time), with the control first."""
    episodes, branches, times = saliency.shape
    words = {"concepts": "x", "representation": "r", "behavior": "b", "region": "tunnel", "saliency": "object"}
    words |= {"interventions": {"moved": {"type": "shift_bricks", "doses": [dose or 1 for dose in doses]}}}
    hypothesis = Hypothesis(
        **words | {"prediction": "unchanged", "smallest_effect": 0.1, "steps": times - 1} | settings
    )
    arrays = {"reward": 0 * saliency if reward is None else reward, "distance": np.nan * saliency}
    arrays["over"] = np.zeros(saliency.shape, bool) if over is None else over
    variables = {key: (("trial", "time"), array.reshape(-1, times)) for key, array in arrays.items()}
    variables["saliency"] = ("trial", "time", "method"), saliency.reshape(-1, times, 1)
    coords = {key: ("trial", np.arange(episodes).repeat(branches)) for key in ("episode", "pair")}
    coords["intervention"] = "trial", np.tile(["control"] + ["moved"] * len(doses), episodes)
    coords["dose"] = "trial", np.tile(np.array([None, *doses], float), episodes)
    return Trials({"hypothesis": "h"}, hypothesis, xr.Dataset(variables, coords | {"method": ["object"]}))


def test_the_interval_ends_where_a_t_test_turns_significant():
    found = effect(-0.3, noise=0.3)
    for bound in found.interval(0.95):
        assert stats.ttest_1samp(found.difference - bound * found.control, 0).pvalue == pytest.approx(0.05)


def test_the_interval_covers_the_true_effect():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(500):
        control = rng.gamma(4, size=20)
        low, high = Effect(control, 0.7 * control * rng.gamma(8, 1 / 8, 20)).interval(0.95)
        covered += low < -0.3 < high
    assert 0.92 < covered / 500 < 0.98


def test_a_loss_is_negative_when_scores_are():
    control, treated = effect(0.5)
    found = Effect(-control, -treated)
    assert found.interval(0.95)[0] < found.size < found.interval(0.95)[1] < -0.4


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (effect(0), "supported refuted refuted refuted"),
        (effect(0.05), "supported refuted refuted refuted"),  # real, and too small to be of interest
        (effect(0.5), "refuted supported supported refuted"),
        (effect(-0.5), "refuted supported refuted supported"),
        (effect(0.1, noise=0.1), "inconclusive inconclusive inconclusive refuted"),
        (effect(0, noise=1), "inconclusive " * 4),
        (effect(0.5, n=4), "inconclusive " * 4),
        (Effect(np.zeros(9), np.ones(9)), "inconclusive " * 4),
    ],
)
def test_verdicts(found, expected):
    predictions = ("unchanged", "changes", "increases", "decreases")
    assert [found.verdict(prediction, 0.1, 0.95) for prediction in predictions] == expected.split()


def test_one_narrow_failure_among_many_does_not_refute():
    narrow = effect(0.6, noise=1)
    smallest = narrow.interval(0.95)[0] - 0.001
    assert joint_verdict([(narrow, "unchanged")], smallest, 0.95) == "refuted"
    assert joint_verdict([(narrow, "unchanged")] + [(effect(0), "unchanged")] * 9, smallest, 0.95) == "inconclusive"


def test_doses_that_cancel_are_not_unchanged():
    saliency = np.random.default_rng(0).uniform(1, 2, (9, 1, 1)) * np.array([1, 0.5, 1.5])[:, None]
    table = verdicts(trials(saliency, doses=(1, 2)), learned=True)
    assert table["effect"][:3].tolist() == pytest.approx([-0.5, 0.5, 0]) and set(table["verdict"]) == {"refuted"}


def test_an_agent_that_has_not_learned_tests_nothing():
    same = trials(np.ones((9, 2, 1)))
    table = verdicts(same, learned=False)
    assert set(table["verdict"]) == {"not tested"} and table["note"].str.contains("tests nothing").all()
    table = verdicts(same, learned=None)
    assert set(table["verdict"]) == {"supported"} and table["note"].str.contains("no return at step 0").all()


def test_an_episode_that_ends_early_does_not_count_as_a_loss_of_saliency():
    """The paper's zeros after a death correlate reward with saliency, although saliency never responds."""
    time, over = np.arange(50.0), np.zeros((9, 2, 50), bool)
    over[:, 1] = time > np.arange(10, 46, 4)[:, None]
    found = trials(np.where(over, np.nan, 1), np.cumsum(~over, axis=-1, dtype=float), over=over)
    table = verdicts(found, learned=True).dropna(subset="intervention").set_index("measure")
    assert table.loc["saliency", "effect"] == 0 and table.loc["reward", "effect"] == pytest.approx(27 / 50 - 1)
    (row,) = regressions.correlations(found)
    assert row["pooled_r"] > 0.8 and row["episodes"] == 0


def test_pooled_steps_overstate_what_episodes_do_not():
    """Independent random walks, which have no true correlation."""
    rng = np.random.default_rng(0)
    rows = [
        next(regressions.correlations(trials(*rng.standard_normal((2, 8, 2, 100)).cumsum(axis=-1)))) for _ in range(150)
    ]
    assert np.mean([row["pooled_p"] < 0.05 for row in rows]) > 0.5
    assert np.mean([row["episode_p"] < 0.05 for row in rows]) < 0.1


@pytest.mark.parametrize(("r", "p"), [(0.041, 0.20), (0.274, 1.09e-18)])
def test_the_published_correlations(r, p):
    x, noise = np.linalg.qr(np.c_[np.ones(1000), np.random.default_rng(0).standard_normal((1000, 2))])[0].T[1:]
    found = regressions.fit(x, r * x + np.sqrt(1 - r**2) * noise)
    assert found["r"] == pytest.approx(r) and found["p"] == pytest.approx(p, rel=0.06, abs=0)


def test_the_interval_of_a_ratio_is_where_the_paired_t_test_accepts():
    rng = np.random.default_rng(0)
    whole = rng.normal(10, 4, 8)
    part = 0.3 * whole + rng.normal(0, 2, 8)
    for bound in ratio_interval(part, whole, 0.9):
        assert stats.ttest_1samp(part - bound * whole, 0).pvalue == pytest.approx(0.1)
