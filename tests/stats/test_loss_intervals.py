"""The intervals of a loss cover the truth, also for rare events, sparse wins and heavy tails, and after many looks."""

import numpy as np
import pytest
from scipy import stats

from hprofile.analyses.reliance.intervals import loss_interval, skill_interval
from hprofile.analyses.reliance.verdicts import is_open

RUNS = 150


def normal(rng, n):
    return rng.normal(100, 20, n), rng.normal(70, 20, n), [rng.normal(0, 5, n)]


def paired(rng, n):
    luck = rng.normal(0, 40, n)
    return luck + rng.normal(100, 5, n), luck + rng.normal(70, 5, n), [luck]


def rare_failure(rng, n):
    """All goes well but in one episode of twenty, which costs six times the skill."""
    return np.full(n, 100.0), 100 - 600.0 * (rng.random(n) < 0.05), [rng.uniform(-500, 500, n)]


def rare_bonus(rng, n):
    bonus = 300.0 * (rng.random(n) < 0.1)
    return 70 + bonus, np.full(n, 70.0), [rng.normal(0, 20, n)]


def sparse_wins(rng, n):
    won = rng.random(n) < 0.1
    return won * 1.0, won * (rng.random(n) < 0.7) * 1.0, [np.zeros(n)]


def heavy_tails(rng, n):
    return rng.lognormal(0, 1.5, n), 0.7 * rng.lognormal(0, 1.5, n), [np.zeros(n)]


def power_law(rng, n):
    return rng.pareto(2.5, n), 0.7 * rng.pareto(2.5, n), [np.zeros(n)]


def tied_baselines(rng, n):
    return rng.normal(100, 30, n), rng.normal(70, 30, n), list(rng.normal(0, 30, (3, n)))


# In each the true loss is 0.3. The first round is as long as it would be for such episodes.
CASES = {normal: 8, paired: 8, rare_failure: 16, rare_bonus: 50, sparse_wins: 100, heavy_tails: 16, power_law: 16}
CASES[tied_baselines] = 16


@pytest.mark.parametrize("draw", CASES)
def test_the_last_interval_of_a_sequential_test_covers_the_true_loss(draw):
    rng, covered, called_harmless = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        unaltered, altered, baselines = draw(rng, 8 * CASES[draw])
        for n in CASES[draw] * 2 ** np.arange(4):
            loss = loss_interval(unaltered[:n], altered[:n], [one[:n] for one in baselines], 0.95)
            if not is_open(loss, 0.2):
                break
        covered.append(loss.low <= 0.3 <= loss.high)
        called_harmless.append(loss.high < 0.2)
    assert np.mean(covered) >= 0.92 and np.mean(called_harmless) <= 0.03


def test_with_many_episodes_it_is_hardly_wider_than_the_t_interval():
    _, altered, _ = normal(np.random.default_rng(0), 1000)
    loss = loss_interval(np.full(1000, 100.0), altered, [np.zeros(1000)], 0.95)
    low, high = stats.ttest_1samp(1 - altered / 100, 0).confidence_interval()
    assert (loss.low, loss.high) == pytest.approx((low, high), abs=0.15 * (high - low))


@pytest.mark.parametrize(("losses", "episodes"), [(0, 20), (3, 20), (40, 100)])
def test_for_wins_and_losses_it_is_clopper_and_pearsons(losses, episodes):
    loss = loss_interval(np.ones(episodes), 1.0 * (np.arange(episodes) >= losses), [np.zeros(episodes)], 0.95)
    assert (loss.low, loss.high) == pytest.approx(stats.binomtest(losses, episodes).proportion_ci(), abs=0.015)


@pytest.mark.parametrize("draw", [lambda rng, n: rng.normal(size=n), lambda rng, n: 1.0 * (rng.random(n) < 0.05)])
def test_an_agent_without_skill_is_seldom_said_to_have_any(draw):
    rng = np.random.default_rng(0)
    assert np.mean([skill_interval(draw(rng, 30), [draw(rng, 30)], 0.95).low > 0 for _ in range(RUNS)]) <= 0.04
