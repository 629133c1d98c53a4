"""The ledger's rules, on numbers whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hprofile.papers.replication import intervals, papers, verdicts
from hprofile.papers.replication.verdicts import FAILS, HOLDS, UNDECIDED


def table(*rows):
    return pd.DataFrame([(*row, 10) for row in rows], columns=intervals.COLUMNS, dtype=float)


@pytest.mark.parametrize(
    ("claim", "rows", "outcome", "effect"),
    [
        ("buttons_d", [(-1.3, -1.7, -0.9)], HOLDS, -1.3),
        ("buttons_d", [(-0.17, -2.19, 1.85)], UNDECIDED, -0.17),
        ("buttons_d", [(-1.3, -2.3, -0.3)], UNDECIDED, -1.3),
        ("buttons_d", [(0, -0.7, 0.7)], FAILS, 0),
        ("buttons_d", [(0, np.nan, np.nan)], UNDECIDED, 0),
        ("breakout_r", [(0.99, 0.9, 1.08), (0.8, 0.78, 0.82)], HOLDS, 0.8),  # no R is above 1
        ("breakout_r", [(0.8, 0.79, 0.81), (0.9, 0.6, 1.2)], UNDECIDED, 0.9),  # not only the nearest value counts
        ("breakout_r", [(0.2, -0.6, 1), (0.5, 0.45, 0.55)], FAILS, 0.5),  # nor only the farthest
        ("breakout_r", [(0.6, 0.46, 0.74)], FAILS, 0.6),
        ("breakout_r", [(0.6, 0.46, 0.74), (0.9, 0.8, 1)], UNDECIDED, 0.6),  # as one of two, it may be chance
        ("buttons_gradient", [(-0.8, -1.9, 0.2)], UNDECIDED, -0.8),  # this 0 is a real edge
        ("tunnel_shifted", [(0.8, 0.5, np.nan)], HOLDS, 0.8),
        ("score_saliency", [(0.1, 0, np.nan)], UNDECIDED, 0.1),
    ],
)
def test_a_size_is_judged_by_every_interval(claim, rows, outcome, effect):
    found = verdicts.of_size(table(*rows), verdicts.accepted(papers.claims()[claim]))
    assert (found.outcome, found.effect, bool(found.note)) == (outcome, effect, outcome == UNDECIDED)


@pytest.mark.parametrize(
    ("p", "effect", "smallest", "outcome"),
    [
        (0.01, (-1.3, -2.3, -0.3), -0.81, HOLDS),
        (0.8, (-0.17, -2.19, 1.85), -0.81, UNDECIDED),
        (0.8, (-0.05, -0.45, 0.35), -0.81, FAILS),
        (0.01, (1.3, 0.3, 2.3), -0.81, FAILS),  # significant, but the other way round
        (0.1, (1, 1, 1), 0.65, UNDECIDED),  # the least p of three agents against three
        (0.5, (0, -0.1, 0.1), 0.65, FAILS),
        (0.5, (0, -0.1, 0.1), None, UNDECIDED),
    ],
)
def test_a_large_p_refutes_only_if_the_papers_effect_is_ruled_out(p, effect, smallest, outcome):
    assert verdicts.of_significance(pd.Series([p]), table(effect), smallest).outcome == outcome


@pytest.mark.parametrize(
    ("least_p", "agents", "outcome"), [(0.5, 10, HOLDS), (0.5, 5, UNDECIDED), (0.03, 10, UNDECIDED), (0.01, 5, FAILS)]
)
def test_few_agents_do_not_confirm_an_assumption(least_p, agents, outcome):
    assert verdicts.of_assumptions(pd.Series([0.9, 0.6, least_p]), agents, 10).outcome == outcome


def test_the_smallest_effects_are_those_that_the_claims_of_size_accept():
    claims = papers.claims()
    games = [claims[f"{game}_r"].between[0] for game in claims["atari_p"].environments]
    assert claims["atari_p"].smallest_effect == claims["atari_matched"].smallest_effect == min(games)
    assert claims["reward_p"].smallest_effect == claims["reward_r"].between[0]
    assert claims["buttons_p"].smallest_effect == claims["buttons_d"].between[1]
    assert all((claim.kind == "significance") == bool(claim.effect) for claim in claims.values())


def test_intervals_at_another_confidence_are_students():
    sample = np.arange(10.0) ** 2
    at = stats.ttest_1samp(sample, 0).confidence_interval
    five = table(*[(sample.mean(), *at(0.95))] * 5)
    assert intervals.simultaneous(five).loc[0, ["low", "high"]].tolist() == pytest.approx(at(0.99))
    stored = table(*[(sample.mean(), *at(0.8))] * 2).assign(confidence=0.8, episodes=[10, 4])
    read = intervals.over_episodes(stored, "value", "low", "high")[["low", "high"]]
    assert read.loc[0].tolist() == pytest.approx(at(0.95)) and read.loc[1].isna().all()


def test_the_largest_of_many_null_effects_is_rarely_above_zero():
    samples = np.random.default_rng(0).normal(size=(200, 8, 10))
    ends = stats.ttest_1samp(samples, 0, axis=2).confidence_interval()
    studies = np.stack([samples.mean(axis=2), *ends], axis=2)
    assert ((ends.low > 0) | (ends.high < 0)).any(axis=1).mean() > 0.25  # the largest one's own interval often is
    assert np.mean([intervals.of_largest_size(table(*study))["low"] > 0 for study in studies]) < 0.08
