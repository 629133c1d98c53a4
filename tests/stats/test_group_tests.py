import itertools

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import synthetic
import toys
from hprofile.stats import anosim, permutation, ttest
from hprofile.stats.contrasts import holm, smallest_p
from hprofile.stats.permutation import max_statistic_test
from hprofile.stats.trajectories import final


def textbook_r(points, labels):
    pairs = list(itertools.combinations(range(len(points)), 2))
    ranks = stats.rankdata([np.linalg.norm(points[a] - points[b]) for a, b in pairs])
    within = np.array([labels[a] == labels[b] for a, b in pairs])
    return (ranks[~within].mean() - ranks[within].mean()) / (len(pairs) / 2)


def test_anosim_against_every_relabeling(tmp_path):
    rng = np.random.default_rng(2)
    results = synthetic.study(
        tmp_path,
        toys.config(seeds=4),
        lambda agent, *_: rng.random(6) + [0.7 * (agent.environment == "v2"), 0, 0, 0, 0, 0] * np.ones(6),
    )
    row, points = anosim.table(results).iloc[0], final(results.trajectories)["share"].values[:, 0]
    r = textbook_r(points, [0] * 4 + [1] * 4)
    null = [textbook_r(points, [i in chosen for i in range(8)]) for chosen in itertools.combinations(range(8), 4)]
    assert row["statistic"] == pytest.approx(r)
    assert row["p"] == pytest.approx(np.mean(np.array(null) >= r - 1e-12), abs=0.015)
    assert (row["n"], row["group_sizes"], row["groups"]) == (8, "4 + 4", "v1 vs v2")


def test_roles_families_and_the_negative_control(tmp_path):
    values = toys.config(
        seeds=5, methods=["lrp", "gradient", "object"], primary={"comparison": "reward", "method": "gradient"}
    )
    table = anosim.table(synthetic.study(tmp_path, values, synthetic.diverging()))
    assert table["role"].tolist() == ["secondary", "control", "primary", "control", "secondary", "control"]
    primary, secondary, control = (table[table["role"] == role] for role in ("primary", "secondary", "control"))
    assert primary["statistic"].item() == 1 and primary["p_holm"].item() == primary["p"].item() < 0.02
    assert secondary["p_holm"].min() == 2 * secondary["p"].min()
    assert (control["at"] == "untrained").all() and (control["p_holm"] > 0.05).all()


def test_small_groups_and_missing_profiles_are_said(tmp_path):
    attention = synthetic.diverging()
    lost = lambda agent, *rest: attention(agent, *rest) * (str(agent) != "v1/a2c/seed_0")  # noqa: E731
    row = anosim.table(synthetic.study(tmp_path, toys.config(seeds=3), lost, lambda *_: 0)).iloc[0]
    assert row["group_sizes"] == "2 + 3"
    for caveat in ("cannot fall below 0.1", "undefined: v1/a2c/seed_0", "6 of the 6 agents did not clearly"):
        assert caveat in row["note"]
    row = anosim.table(synthetic.study(tmp_path, toys.config(), lost)).iloc[0]
    assert np.isnan(row["p"]) and "fewer than two agents" in row["note"]


@pytest.mark.parametrize("level", ["objects", "groups"])
@pytest.mark.parametrize(("kind", "module"), [("anosim", anosim), ("ttest", ttest), ("trajectory", permutation)])
def test_undefined_shares_are_left_out_and_pass_no_control(tmp_path, kind, module, level):
    """Swap has an h but no shares where nothing moves the policy: before training, and in one agent at the end."""
    comparison = {"test": kind, "by": "environment"} | ({"object": "B2"} if kind == "ttest" else {"level": level})
    results = synthetic.study(tmp_path, toys.config(seeds=4, comparisons={"c": comparison}), synthetic.diverging())
    share = results.trajectories["share"]
    share[:, :, 0] = share[0, :, -1] = np.nan
    test, control = module.table(results).itertuples()
    assert test.group_sizes == "3 + 4" and "undefined: v1/a2c/seed_0." in test.note
    assert control.n == 0 and np.isnan([control.p, control.p_holm, control.effect_size]).all()
    assert "could not be tested" in control.note
    if kind == "ttest":
        assert test.mean_a == pytest.approx(share[1:4, 0, -1, 1].mean().item()) and control.object == "B2"


def test_pairs_of_algorithms_at_matched_scores(tmp_path):
    """Attention follows the score alone, and one algorithm is faster: they differ at the end, but not when matched."""
    comparison = {"test": "anosim", "by": "algorithm", "pairwise": True, "at": ["final", "matched"], "within": "v1"}
    values = toys.config(algorithms=["a2c", "fast", "slow"], seeds=5, comparisons={"c": comparison})
    base = values["algorithms"]["a2c"]
    values["algorithms"] |= {
        name: base | {"type": "a2c", "gamma": gamma} for name, gamma in (("fast", 0.5), ("slow", 0.6))
    }
    rng, score = np.random.default_rng(0), lambda agent, progress: progress * (20 if agent.algorithm == "fast" else 10)
    results = synthetic.study(
        tmp_path, values, lambda agent, _, progress: rng.uniform(1, 2, 6) + np.eye(6)[0] * score(agent, progress), score
    )
    table = anosim.table(results).set_index(["groups", "at"])
    assert table.index.levels[0].tolist() == ["a2c vs fast", "a2c vs slow", "fast vs slow"]
    assert table.loc[("a2c vs fast", "final"), "p"] < 0.05 < table.loc[("a2c vs fast", "matched"), "p"]
    assert "returns run from 10 to 10" in table.loc[("a2c vs fast", "matched"), "note"]


def test_swap_is_said_to_read_q_learners_in_another_way(tmp_path):
    comparison = {"test": "anosim", "by": "algorithm", "within": "v1"}
    values = toys.config(algorithms=["a2c", "dqn"], methods=["swap", "alike"], seeds=3, comparisons={"c": comparison})
    values["algorithms"]["dqn"] = {"steps": 100, "learning_starts": 0, "checkpoints": {"count": 2}}
    values["methods"] = {"alike": {"type": "swap", "distance": "preferences"}}
    notes = anosim.table(synthetic.study(tmp_path, values, synthetic.diverging())).set_index("method")["note"]
    assert notes["swap"].str.contains("reads greedy agents").all() and not notes["alike"].str.contains("greedy").any()


def test_smallest_p():
    assert [smallest_p(sizes, 9999) for sizes in ([2, 2], [3, 3], [2, 3], [2, 2, 2])] == [1 / 3, 0.1, 0.1, 1 / 15]
    assert smallest_p([10, 10], 99) == 0.01


def test_holm():
    p = np.random.default_rng(0).random(9) ** 3
    np.testing.assert_allclose(holm(np.insert(p, 2, np.nan)), np.insert(multipletests(p, method="holm")[1], 2, np.nan))


def test_the_papers_effect_size_gives_the_papers_p():
    a = stats.zscore(stats.norm.ppf(np.linspace(0.05, 0.95, 10)), ddof=1)
    row = ttest.two_sample(a, a + 1.31)
    assert (row["effect_size"], row["df"], round(row["p"], 3)) == (pytest.approx(-1.31), 18, 0.009)
    assert row["welch_p"] == pytest.approx(row["p"]) and row["note"] == ""


def test_broken_assumptions_are_said():
    a, b = np.array([0.0] * 9 + [100]) + np.arange(10), np.linspace(0, 1, 12)
    row = ttest.two_sample(a, b)
    assert row["levene_f"] == pytest.approx(stats.f_oneway(abs(a - a.mean()), abs(b - b.mean())).statistic)
    assert "rejects normality" in row["note"] and "rejects equal variances" in row["note"]
    assert "cannot be checked" in ttest.two_sample(a[:2], b[:2])["note"]
    assert "undefined" in ttest.two_sample(np.ones(3), np.zeros(3))["note"]


def test_the_ttest_takes_the_groups_in_the_order_named(tmp_path):
    comparison = {"test": "ttest", "by": "environment", "object": "B2", "groups": ["v2", "v1"]}
    row = ttest.table(
        synthetic.study(tmp_path, toys.config(seeds=3, comparisons={"t": comparison}), synthetic.diverging())
    ).iloc[0]
    assert row["groups"] == "v2 vs v1" and row["mean_a"] > 0.4 > row["mean_b"] and row["effect_size"] > 3


def walks(rng, agents=12, steps=15):
    """Null trajectories: correlated along training, and fanning out."""
    return np.cumsum(rng.normal(size=(agents, steps, 3)), axis=1)


LABELS = np.repeat(["a", "b"], 6)


def test_the_trajectory_test_rejects_at_its_nominal_rate():
    rng = np.random.default_rng(0)
    p = np.array([max_statistic_test(walks(rng), LABELS, 199, seed).p.min() for seed in range(2000)])
    for level in (0.05, 0.2):
        assert stats.binomtest(int((p <= level).sum()), len(p), level).pvalue > 0.01


def test_it_finds_a_planted_divergence_and_holds_the_error_elsewhere():
    rng, found, false = np.random.default_rng(1), [], []
    for seed in range(300):
        shares = walks(rng)
        shares[:6, 10:, 0] += 20
        result = max_statistic_test(shares, LABELS, 199, seed)
        assert np.array_equal(result.p <= 0.05, result.r_squared > result.threshold)
        found.append((result.p[10:] <= 0.05).all())
        false.append((result.p[:10] <= 0.05).any())
    assert np.mean(found) > 0.9 and np.mean(false) <= 0.05


def test_its_statistic_is_the_variance_between_groups():
    shares, labels = walks(np.random.default_rng(0))[..., :1], np.array(list("aaabbbbccccc"))
    f = stats.f_oneway(*(shares[labels == group, :, 0] for group in "abc")).statistic
    np.testing.assert_allclose(max_statistic_test(shares, labels, 9, 0).r_squared, 2 * f / (2 * f + 9))


def test_the_table_lists_the_steps_that_differ(tmp_path):
    values = toys.config(seeds=6, comparisons={"t": {"test": "trajectory", "by": "environment"}})
    values["algorithms"]["a2c"]["checkpoints"]["count"] = 5
    test, control = permutation.table(synthetic.study(tmp_path, values, synthetic.diverging())).itertuples()
    assert (test.differing_steps, control.differing_steps) == ("120 160", "")


def test_different_grids_are_compared_where_both_have_saved(tmp_path):
    values = toys.config(environments="v1", algorithms=["a2c", "ppo"], comparisons={})
    values["algorithms"]["ppo"] = {"steps": 320, "n_envs": 1, "n_steps": 32, "checkpoints": {"count": 11}}
    steps = {"a2c": 160, "ppo": 320}

    def line(agent, _, progress):
        step = progress * steps[agent.algorithm]
        return [step, 400 - step, 0, 0, 0, 0]

    common, shares = permutation.on_common_steps(synthetic.study(tmp_path, values, line).trajectories.isel(method=0))
    assert common.tolist() == [160]
    np.testing.assert_allclose(shares[..., 0], [[0.4]] * 4)


def test_a_correction_that_no_data_could_survive_is_said(tmp_path):
    comparison = {"test": "anosim", "by": "environment", "permutations": 39}
    values = toys.config(
        seeds=6, methods=["lrp", "gradient", "object", "jacobian"], comparisons={"c": comparison}, primary="c"
    )
    table = anosim.table(synthetic.study(tmp_path, values, synthetic.diverging()))
    primary, others = table[table["method"] == "lrp"], table[table["method"] != "lrp"]
    assert (primary["p_holm"] == primary["p"]).all() and (primary["note"] == "").all()  # its control too
    assert others["note"].str.contains("p_holm cannot fall below 0.075").all()


def test_p_is_never_below_what_the_groups_allow(tmp_path):
    comparisons = {f"c{i}": {"test": "anosim", "by": "environment", "permutations": 19, "seed": i} for i in range(20)}
    table = anosim.table(
        synthetic.study(tmp_path, toys.config(seeds=3, comparisons=comparisons), synthetic.diverging())
    )
    assert table["p"].min() == 0.1


def test_a_gap_in_a_trajectory_does_not_cost_the_agent(tmp_path):
    attention = synthetic.diverging()

    def with_gaps(agent, method, progress):
        return attention(agent, method, progress) * (str(agent) != "v1/a2c/seed_0" or progress == 1)

    values = toys.config(comparisons={"t": {"test": "trajectory", "by": "environment"}})
    test, control = permutation.table(synthetic.study(tmp_path, values, with_gaps)).itertuples()
    assert (test.n, control.n) == (4, 3) and "Only 1 of up to 2 steps are tested" in test.note
