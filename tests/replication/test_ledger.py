"""The ledger on made-up results whose answers are known."""

import inspect

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import synthetic
import toys
from hprofile.layout import Layout
from hprofile.papers.replication import ledger, matching, papers, quantities
from hprofile.stats.results import read_table, write_table
from hprofile.storage.netcdf import write_netcdf
from hprofile.studies.loading import load_config
from workflows import layout_of


def judged(folder, values, attention, score, edit=lambda trajectories: trajectories):
    results, layout = synthetic.study(folder, values, attention, score), Layout(load_config(values), folder)
    (study,) = values["studies"]
    write_netcdf(edit(results.trajectories), layout.path("trajectories", study=study))
    write_table(ledger.table(matching.evidence(layout)), layout.path("ledger"))
    return read_table(layout.path("ledger")).set_index("name")


def pong(agent, method, progress):
    """B1 gains in v1, and B2 in v2."""
    return 1 + 0.01 * agent.seed + 4 * progress * (np.arange(6) == (agent.environment == "v2"))


def winning(agent, progress):
    return 30 * progress - 20


def test_verdicts_follow_the_measured_values(tmp_path):
    rows = judged(tmp_path, toys.config(seeds=5), pong, winning)
    gap = np.mean([4 / (10 + 0.06 * seed) for seed in range(5)])
    assert rows.loc["b1_in_v1", "measured_low"] == pytest.approx(gap)
    assert rows.loc["reward_r", ["measured_low", "agents", "steps"]].tolist() == [1, 10, 160]
    assert set(rows.loc[["reward_r", "reward_p", "b1_in_v1", "b2_in_v2"], "scaled_down"]) == {"holds"}
    on_background = np.mean([1 / (11 + 0.06 * seed) for seed in range(5)])
    assert rows.loc["background_lrp", "measured_low"] == pytest.approx(on_background)
    assert rows.loc["background_lrp", "note"].startswith("The untrained networks pass too")
    assert rows.loc["paddle_with_score", "scaled_down"] == "fails"
    assert set(rows["verdict"]) == {ledger.NOT_TESTED}  # which is the verdict in the paper's own setting
    assert rows.loc["reward_r", "differs"] == (
        "n = 5 a group, for 160 steps (paper scale: 50, for 10,000,000), with the small network, other hyperparameters"
    )
    untested = rows[rows["scaled_down"].isna()]
    assert untested[["measured_low", "measured_high", "agents"]].isna().all(axis=None)
    assert (
        "no study 'atari'" in untested.loc["breakout_r", "note"] and "`ball_test`" in untested.loc["choice_v1", "note"]
    )
    words = ledger.in_words(rows.reset_index())
    assert [words[0][key] for key in ("Accepted", "Measured", "Figure")] == ["0.82 to 1", "1", "figure_3"]
    assert words[1]["Effect (95% interval)"] == "R = 1 (1 to 1)"  # of a claim about a p


def test_only_the_papers_own_setting_reproduces_a_claim(tmp_path, monkeypatch):
    small = papers.Scale(agents=3, steps=160, algorithm="a2c", recipes={"a2c": {"gamma": 0.99}})
    monkeypatch.setitem(papers.setups().studies, "pong", small)

    def verdicts(seeds=5, network="nature", gamma=0.99, **game):
        values = toys.config(seeds=seeds)
        values["algorithms"]["a2c"] |= {"network": network, "gamma": gamma}
        values["environments"]["v1"] = {"id": values["environments"]["v1"], **game}
        rows = judged(tmp_path, values, pong, winning).loc[["b1_in_v1", "paddle_with_score", "b2_in_v1"]]
        return rows[["verdict", "scaled_down"]].astype(object).fillna("").values.tolist()

    assert verdicts() == [["reproduced", ""], ["not reproduced", ""], ["undecided", ""]]
    assert verdicts(network="small") == [[ledger.NOT_TESTED, verdict] for verdict in ("holds", "fails", "undecided")]
    assert verdicts(gamma=0.9) == verdicts(network="small")
    assert verdicts(independent_serves=True)[0] == [ledger.NOT_TESTED, "holds in a designed game"]


def test_the_interval_of_a_mean_over_agents_is_students(tmp_path):
    rows = judged(tmp_path, toys.config(seeds=5), pong, winning)
    gaps = [4 / (10 + 0.06 * seed) for seed in range(5)]
    expected = [np.mean(gaps), *stats.ttest_1samp(gaps, 0).confidence_interval()]
    assert rows.loc["b1_in_v1", ["effect", "effect_low", "effect_high"]].tolist() == pytest.approx(expected)


def test_three_agents_that_agree_exactly_decide_nothing(tmp_path):
    row = judged(tmp_path, toys.config(seeds=3), pong, winning).loc["reward_r"]
    assert (row["effect"], row["scaled_down"]) == (1, "undecided") and "too few for an interval" in row["note"]


def test_groups_that_differ_before_training_decide_nothing(tmp_path):
    rows = judged(tmp_path, toys.config(seeds=5), lambda agent, method, progress: pong(agent, method, 1), winning)
    assert set(rows.loc[["reward_r", "reward_p"], "scaled_down"]) == {"undecided"}
    assert rows.loc["reward_r", "note"] == "The untrained networks pass too, with 1."


def test_a_ledger_without_the_newer_column_is_still_put_in_words(tmp_path):
    rows = judged(tmp_path, toys.config(seeds=3), pong, winning).reset_index()
    assert ledger.in_words(rows.drop(columns="games")) == ledger.in_words(rows)
    assert ledger.counts(rows.drop(columns="games")) == ledger.counts(rows)


def test_the_seeds_that_see_swapped_colours_test_the_claims_about_them(tmp_path):
    values = toys.config(seeds=6)
    for name in ("v1", "v2"):
        values["environments"][name] = {"id": values["environments"][name], "counterbalance": True}

    def attention(agent, method, progress):  # which follows the colour, and not the reward
        return 1 + 4 * progress * (np.arange(6) == agent.seed % 2)

    rows = judged(tmp_path, values, attention, winning)
    assert rows.loc["swapped_v1", ["measured_low", "agents"]].tolist() == [pytest.approx(-0.4), 3]
    assert rows.loc["b1_in_v1", ["measured_low", "agents"]].tolist() == [pytest.approx(0), 6]


def test_a_claim_that_holds_before_training_is_undecided(tmp_path):
    def bright_b1(agent, method, progress):
        return pong(agent._replace(seed=0), method, progress) + 2 * (np.arange(6) == 0)

    rows = judged(tmp_path, toys.config(seeds=5), bright_b1, winning).loc[["b1_in_v1", "b2_in_v2"]]
    assert rows["scaled_down"].tolist() == ["undecided", "holds"]
    assert rows["note"].str.startswith("The untrained networks pass too, with 0.25.").tolist() == [True, False]


def test_agents_that_have_not_learned_are_left_out(tmp_path):
    def attention(agent, method, progress):
        return pong(agent, method, progress) if agent.seed else np.array([0.1, 99, 1, 1, 1, 1])

    rows = judged(tmp_path, toys.config(seeds=4), attention, lambda agent, at: winning(agent, at * bool(agent.seed)))
    assert rows.loc["b1_in_v1", ["scaled_down", "agents"]].tolist() == ["holds", 3]
    assert (
        rows.loc["reward_p", "note"]
        == "6 of 8 agents reach the performance that the claim is about, and it takes 4 in each group."
    )


@pytest.mark.parametrize(
    ("score", "cut_off"),
    [(lambda agent, at: 5 * at - 20, 0), (lambda agent, at: 5, 0), (winning, 1)],
    ids=["improves too little", "never improves", "episodes truncated"],
)
def test_without_learning_nothing_is_tested(score, cut_off, tmp_path):
    rows = judged(tmp_path, toys.config(seeds=5), pong, score, edit=lambda t: t.assign(cut_off=t["cut_off"] + cut_off))
    assert set(rows["verdict"]) == {ledger.NOT_TESTED} and rows["scaled_down"].isna().all()


def test_breakout_by_algorithm_and_method(tmp_path):
    algorithms = ["a2c", "ppo", "dqn", "qrdqn"]
    study = {"environments": "b", "algorithms": algorithms, "seeds": 5, "dataset": {"algorithm": "a2c", "seeds": 1}}
    values = {
        "name": "test",
        "environments": {"b": "BreakoutNoFrameskip-v4"},
        "algorithms": {name: {"steps": 1_280_000, "checkpoints": {"count": 5}} for name in algorithms},
        "studies": {"atari": study | {"methods": ["smoothgrad", "lrp", "gradient", "perturbation"]}},
    }

    def attention(agent, method, progress):
        bricks = {"a2c": 0.2, "ppo": 0.3, "dqn": 0.7, "qrdqn": 0.5}[agent.algorithm] + 0.1 * (method == "smoothgrad")
        return np.array([1 - bricks, 0, bricks, 0]) if progress else np.array([0.05, 0.05, 0.9, 0])

    rows = judged(tmp_path, values, attention, lambda agent, progress: 400 * max(progress - 0.25, 0) / 0.75)
    expected = {
        "bricks_dqn": [0.5, 0.7, "holds"],
        "bricks_early": [0.2, 0.5, "holds"],
        "early_shift": [0.2, 0.7, "holds"],
        "smoothgrad_bricks": [0.1, 0.1, "holds"],
        "score_dqn": [400, 400, "fails"],
        "breakout_r": [1, 1, "holds"],
    }
    found = rows.loc[list(expected), ["measured_low", "measured_high", "scaled_down"]].round(6)
    assert found.T.to_dict("list") == expected
    assert "without pong, space_invaders and ms_pacman" in rows.loc["atari_p", "differs"]
    assert "lacks the environment pong" in rows.loc["pong_r", "note"]


def test_a_column_is_read_at_the_last_step_of_the_agents_given():
    class Results:
        def table(self, name):
            rows = [("a", 0, "x", 9), ("a", 5, "x", -4), ("a", 5, "y", 1), ("b", 3, "x", 2), ("b", 3, None, 7)]
            rows.append(("c", 5, "x", 50))
            return pd.DataFrame(rows, columns=["agent", "step", "kind", "r"]).assign(environment="e")

    def values(**options):
        return quantities.column(Results(), xr.Dataset(coords={"agent": ["a", "b"]}), "t", "r", **options)[
            "value"
        ].tolist()

    assert (values(where={"kind": "x"}), values(where={"kind": None}), values(apart_by=["kind"])) == (
        [-1],
        [7],
        [-1, 1],
    )


def test_the_largest_correlation_is_absolute_and_a_flat_line_has_none():
    class Results:
        def table(self, name):
            rows = [("a", -0.4, -0.5, -0.1, -2), ("a", 0.1, 0, 0.2, 1), ("b", np.nan, np.nan, np.nan, 0)]
            columns = ["agent", "pooled_r", "pooled_r_low", "pooled_r_high", "pooled_slope"]
            return pd.DataFrame(rows, columns=columns).assign(environment="e", episodes=10, confidence=0.95)

    def largest(*agents):
        return quantities.largest_correlation(Results(), xr.Dataset(coords={"agent": list(agents)}), "t").iloc[0]

    assert largest("a", "b")["value"] == 0.2 and np.isnan(largest("a", "b")["low"])
    low = 0.4 - 0.3 * stats.t.ppf(1 - 0.025 / 2, 9) / stats.t.ppf(1 - 0.025, 9)  # as the larger of two
    assert largest("a")[["value", "low", "high"]].tolist() == pytest.approx([0.4, low, 0.5])


def test_two_checkpoints_cannot_show_an_early_change(tmp_path):
    values = toys.config(seeds=3)
    values["algorithms"]["a2c"]["checkpoints"] = {"count": 2}
    results = synthetic.study(tmp_path, values, pong, winning)
    changes = [quantities.share(results, results.trajectories, "B1", since=since) for since in ("untrained", "early")]
    assert changes[0]["value"].notna().all() and changes[1]["value"].isna().all()


def test_effects_at_two_doses_do_not_cancel():
    class Results:
        def table(self, name):
            rows = [(-1, -0.5, -0.6, -0.4), (1, 0.5, 0.3, 0.7), (2, 0.9, -1, 3), (np.nan, 0, -0.1, 0.1)]
            table = pd.DataFrame(rows, columns=["dose", "effect", "low", "high"])
            return table.assign(agent="a", environment="e", intervention="shifted", episodes=10, confidence=0.95)

    found = quantities.largest_effect(Results(), xr.Dataset(coords={"agent": ["a"]}), "hypotheses")
    assert found["value"].item() == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ({"objects": "bricks", "colour": "black"}, "holds"),
        ({"objects": "bricks", "hide": True}, None),
        ({"objects": ["bricks", "ball"], "colour": "black"}, None),
    ],
)
def test_only_recolouring_tests_a_claim_about_recolouring(condition, verdict, tmp_path):
    study = {"environments": "b", "algorithms": ["dqn", "qrdqn"], "seeds": 3, "methods": "lrp"}
    study["dataset"] = {"algorithm": "dqn", "seeds": 1}
    study["perturbation_test"] = {"conditions": {"edit": condition, "other": {"objects": "bricks", "hide": True}}}
    values = {
        "name": "test",
        "environments": {"b": "BreakoutNoFrameskip-v4"},
        "algorithms": {name: {"steps": 1_280_000, "checkpoints": {"count": 2}} for name in study["algorithms"]},
        "studies": {"atari": study},
    }
    layout = Layout(load_config(values), tmp_path)
    results = synthetic.study(tmp_path, values, lambda *_: np.ones(4), lambda agent, progress: 400 * progress)
    write_netcdf(results.trajectories, layout.path("trajectories", study="atari"))
    changes = [
        (str(agent), "b", agent.algorithm, name, 1, delta_r + 0.01 * agent.seed)
        for agent in results.study.agents()
        for name, delta_r in (("edit", -0.9), ("other", 0))
    ]
    table = pd.DataFrame(changes, columns=["agent", "environment", "algorithm", "condition", "step", "delta_r"])
    write_table(table, layout.path("table", study="atari", table="perturbations"))
    row = ledger.table({"recoloured_dqn": matching.evidence(layout)["recoloured_dqn"]}).iloc[0]
    if verdict:
        assert (row["scaled_down"], row["effect"]) == (verdict, pytest.approx(-0.89))
    else:
        assert pd.isna(row["scaled_down"]) and "lacks a condition that recolours bricks" in row["note"]


def test_the_paper_config_covers_every_claim_at_the_stated_scale():
    layout = layout_of("paper")
    for name, (claim, sources) in matching.evidence(layout).items():
        assert not isinstance(sources, str) and not sources[0].is_scaled_down, (name, sources)
        assert claim["figure"] in papers.targets()
        arguments = dict(claim["measure"])
        inspect.signature(getattr(quantities, arguments.pop("type"))).bind(None, None, **arguments)
    for name, scale in papers.setups().studies.items():
        study = layout.config.studies[name]
        assert (len(study.seeds), layout.config.algorithms[study.algorithms[0]].steps) == (scale.agents, scale.steps)


def test_the_arms_claims(tmp_path):
    values = toys.config(environments=["s", "m"], algorithms="ppo", seeds=3, comparisons={})
    values["studies"] = {"buttons": values["studies"]["pong"] | {"dataset": {"algorithm": "ppo", "seeds": 1}}}
    values["environments"] = {"m": {"id": (task := "hprofile/ChoiceReaction-v0"), "moving": True}, "s": task}
    values["algorithms"] = {"ppo": {"network": "visuomotor", "steps": 128_000, "checkpoints": {"count": 11}}}
    objects = load_config(values).environments["s"].objects

    def attention(agent, method, progress):
        buttons = 0.1 + 0.01 * agent.seed + 0.02 * (agent.environment == "m")
        shares = {"buttons": buttons, "elbow_velocity": 0.3 * progress, "screen": 0.1 * progress}
        shares["elbow_acceleration"] = 1 - sum(shares.values())
        return [shares.get(name, 0) for name in objects]

    rows = judged(tmp_path, values, attention, lambda agent, progress: 150 * progress - 80)
    expected = {"buttons_d": -2, "choice_velocities": 0.3, "choice_accelerations": -0.4, "choice_vision": 0.09}
    assert rows.loc[list(expected), "measured_low"].to_dict() == pytest.approx(expected)
    assert rows.loc["choice_proprioception", "measured_low"] == pytest.approx(0.79 - 0.21)


def test_measures_along_training():
    ramp = np.linspace(0, 1, 11)
    first = np.array([[0.5 + sign * 0.4 * ramp, 0.5 - sign * 0.4 * ramp] for sign in (1, -1)])
    data = xr.Dataset(
        {
            "share": (("method", "agent", "object", "step"), [first, 1 - first]),
            "profiled": (("agent", "step"), [ramp >= 0] * 2),
        },
        {
            "method": ["a", "b"],
            "step": 100 * ramp,
            "algorithm": ("agent", ["x", "y"]),
            "environment": ("agent", ["e"] * 2),
        },
    ).assign_coords(agent=["1", "2"])
    assert quantities.dynamics(None, data)["value"].tolist() == pytest.approx([-1, -1])
    assert quantities.early_distance(None, data.assign_coords(step=range(0, 101, 10)))["value"].item() == pytest.approx(
        0.1
    )
