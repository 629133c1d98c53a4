"""Reliance, on hand-built agents whose true dependence is known."""

import itertools
import types

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from scipy import stats
from torch import nn

import hprofile
import toys
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.analyses.reliance import ANALYSIS, figures, findings, tables
from hprofile.analyses.reliance.measure import measure
from hprofile.analyses.reliance.objects import chosen_objects
from hprofile.analyses.reliance.verdicts import rows_of
from hprofile.config.environments import parse_environment
from hprofile.interventions import Freeze, Hide
from hprofile.report import summary
from hprofile.rollout.collection import Source, collect_from
from hprofile.stats.results import Results
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from hprofile.studies.loading import load_config

CART = {"id": "CartPole-v1", "objects": {"position": [0], "speed": [1], "pole": [2, 3]}}


class Catch(gym.Env):
    """A red ball falls five times towards a green paddle. A blue lamp wanders along the top, and means nothing."""

    observation_space, action_space = gym.spaces.Box(0, 255, (9, 7, 3), np.uint8), gym.spaces.Discrete(3)

    def __init__(self, repeatable=True):
        self.repeatable, self.games = repeatable, 0

    def reset(self, *, seed=None, options=None):
        self.games += 1
        super().reset(seed=seed if self.repeatable else self.games)
        self.paddle, self.time, self.ball = 3, 0, self.np_random.integers(7)
        return self.picture(), {}

    def step(self, action):
        self.paddle, self.time = np.clip(self.paddle + action - 1, 0, 6), self.time + 1
        landed = self.time % 7 == 0
        reward = float(landed and self.ball == self.paddle)
        self.ball = self.np_random.integers(7) if landed else self.ball
        return self.picture(), reward, self.time == 35, False, {}

    def picture(self):
        image = np.zeros((9, 7, 3), np.uint8)
        image[1 + self.time % 7, self.ball, 0] = image[8, self.paddle, 1] = image[0, self.time % 7, 2] = 255
        return image


gym.register("RelianceCatch-v0", Catch)
CATCH = {
    "id": "RelianceCatch-v0",
    "objects": {"ball": "#ff0000", "paddle": "#00ff00", "lamp": "#0000ff", "ghost": "#ffff00"},
}
CATCH["strict"] = False  # the ghost never shows


def linear(*weights, bias=None):
    layer = nn.Linear(len(weights[0]), len(weights), bias=bias is not None)
    layer.weight.data = torch.tensor(np.array(weights), dtype=torch.float32)
    if bias is not None:
        layer.bias.data = torch.tensor(bias, dtype=torch.float32)
    return layer


def balancer(decoy=0.0):
    """It pushes the way that the pole falls. The cart's position raises both Q-values alike, and so decides nothing."""
    features = linear([0, 0, 3, 1], [decoy, 0, 0, 0])
    return hprofile.Agent(features, linear([-1, 1], [1, 1]), act="greedy")


def catcher():
    """It moves towards the red pixel's column from the green one's."""
    offset = np.zeros((3, 9, 7))
    offset[0, 1:8], offset[1, 8] = np.arange(7), -np.arange(7)
    features = nn.Sequential(nn.Flatten(), linear(offset.ravel()))
    return hprofile.Agent(features, linear([-1], [0], [1], bias=[0, 0.5, 0]), act="greedy")


def config_of(environment, methods=("gradient",), **settings):
    algorithm = {"steps": 640, "checkpoints": {"count": 2}, "n_envs": 2, "network": "visuomotor"}
    study = {"environments": "game", "algorithms": "ppo", "seeds": 1, "methods": list(methods)}
    study["reliance"] = {"budget": 30_000} | settings
    study["dataset"] = {"algorithm": "ppo", "seeds": 1, "samples": 20, "span": 100}
    return {
        "name": "test",
        "environments": {"game": environment},
        "algorithms": {"ppo": algorithm},
        "evaluation": {"episodes": 8, "max_steps": 120},
        "studies": {"study": study},
    }


def subject_of(agents, environment, data):
    loaders = {"agent": agents.__getitem__, "dataset": lambda: data}
    return types.SimpleNamespace(name="agent", steps=list(agents), environment=environment, **loaders)


def studied(folder, environment, agent, methods=("gradient",), untrained=None, **settings):
    """`Results` with the tables, as the workflow would make them for this agent."""
    values = config_of(environment, methods, **settings)
    (folder / "agent.bin").write_text("weights")
    values |= {"algorithms": {}, "imported": {"ppo": {"checkpoints": str(folder / "agent.bin"), "step": 9}}}
    values["imported"]["ppo"]["loader"] = "toys:cnn"  # never called
    del values["studies"]["study"]["seeds"], values["studies"]["study"]["dataset"]["seeds"]
    config = load_config(values)
    study, game = config.studies["study"], config.environments["game"]
    (name,) = study.agents()
    data = collect_from([Source("agent", game, agent)], study.dataset)
    options = ANALYSIS.measurement.jobs(config, study, name)["games"]
    games = measure(subject_of({0: untrained, 9: agent} if untrained else {9: agent}, game, data), options)
    shares = [hprofile.profile(agent, data, method)["share"] for method in methods]
    coords = {"agent": [str(name)], "method": list(methods), "step": [9], "object": data.objects}
    trajectories = xr.Dataset({"share": (list(coords), np.array(shares)[None, :, None])}, coords)
    trajectories = trajectories.assign(
        h=trajectories["share"],
        area=trajectories["share"] * 0 + data.areas[:, 1:].mean(axis=0),
        samples_used=trajectories["share"].count("object"),
        profiled=(("agent", "step"), [[True]]),
    ).assign_coords(group=("agent", [study.group(name)]), seed=("agent", [name.seed]))
    files = {
        "reliance": [ResultFile(folder / "games.nc", name, part="games")],
        "trajectories": [ResultFile(folder / "all.nc")],
    }
    for kind, content in (("reliance", games), ("trajectories", trajectories)):
        write_netcdf(with_header(content.assign_coords(environment=("agent", ["game"])), kind, {}), files[kind][0].path)
    of_one_agent = ["reliance", "reliance_interventions", "reliance_methods"]
    files |= {f"{table}.csv": [ResultFile(folder / f"{table}.csv")] for table in of_one_agent}
    results = Results(config.for_study("study"), files)
    for table in of_one_agent:
        make_table(table, results, folder / f"{table}.csv")
    return results


def column(results, name, table="reliance", by="object"):
    return results.table(table).set_index(by)[name].astype(object).fillna("").to_dict()


pytestmark = pytest.mark.filterwarnings("ignore::hprofile.HProfileWarning")


def test_a_method_that_is_right_raises_no_flag(tmp_path):
    results = studied(tmp_path, CART, balancer())
    assert column(results, "verdict") == {"position": "not needed", "speed": "not needed", "pole": "needed"}
    assert set(column(results, "flag").values()) == {""}
    changes = column(results, "action_change")
    assert changes["position"] == changes["speed"] == 0 and 0.3 < changes["pole"] < 0.7
    assert column(results, "loss")["position"] == 0  # the same episodes, to the step
    assert column(results, "pearson", "reliance_methods", "method") == {"gradient": pytest.approx(1)}


def test_methods_that_a_decoy_fools_are_flagged_and_ranked_last(tmp_path):
    results = studied(tmp_path, CART, balancer(decoy=2000), ["gradient", "jacobian", "object"])
    flags = column(results, "flag", by=["method", "object"])
    for method in results.methods:
        found = [flags[method, name] for name in CART["objects"]]
        assert found == ["attended, not needed", "", "needed, not attended"]
    ranked = results.table("reliance_methods")
    assert (ranked["pearson"] < 0).all() and ranked["pearson"].is_monotonic_decreasing
    assert ranked.loc[ranked["head_start"], "method"].tolist() == ["object"]
    text = " ".join(findings.findings(results))
    assert "by gradient: attended to but not needed: position (100% in 1 of 1 agent)" in text
    assert "object has a head start" in text
    make_figure("reliance", results, *(tmp_path / f"figure.{kind}" for kind in ("png", "pdf", "csv")))
    bars = figures.figure(results)[0].axes[1].patches
    shares = results.table("reliance")["share"]
    np.testing.assert_allclose(sorted(bar.get_width() for bar in bars), sorted(shares), atol=1e-6)


def test_a_method_that_sees_through_the_decoy_ranks_first(tmp_path):
    """The head ignores a unit of F_c. LRP starts from the outputs, and the gradient from F_c."""
    agent = balancer(decoy=2000)
    agent.head.weight.data[:, 1] = 0
    results = studied(tmp_path, CART, agent, ["gradient", "lrp"])
    assert column(results, "rank", "reliance_methods", "method") == {"lrp": 1, "gradient": 2}
    assert column(results, "flags", "reliance_methods", "method") == {"lrp": 0, "gradient": 2}


def test_objects_in_a_picture(tmp_path):
    settings = {"colour": [255, 0, 255], "interventions": ["recolour", "freeze"], "budget": 10_000, "sufficient": False}
    results = studied(tmp_path, CATCH, catcher(), ["object"], objects=list(CATCH["objects"]), **settings)
    verdicts = {"ball": "needed", "paddle": "needed", "lamp": "not needed", "ghost": "untested"}
    assert column(results, "verdict") == verdicts
    losses = column(results, "loss", "reliance_interventions", ["object", "intervention"])
    # Magenta is as red as the ball was, and a frozen ball is in the right column for one fall of five.
    assert losses["ball", "recolour"] == losses["lamp", "blank"] == losses["lamp", "freeze"] == 0
    assert 0.5 < losses["ball", "freeze"] < losses["ball", "blank"]


def test_a_loss_to_a_new_colour_is_reported_and_decides_no_verdict(tmp_path):
    """A white lamp has the ball's red in it, and this agent also reads red in the lamp's row."""
    agent = catcher()
    agent.features[1].weight.data[0, :7] = 3 * torch.arange(7)
    results = studied(tmp_path, CATCH, agent, objects="lamp", interventions="recolour", budget=10_000, sufficient=False)
    assert column(results, "verdict") == {"lamp": "not needed"}
    assert "It plays worse with lamp recoloured" in " ".join(summary.sentences(results))


def test_a_game_that_does_not_repeat_has_no_change_in_actions(tmp_path):
    game = CATCH | {"options": {"repeatable": False}}
    table = studied(tmp_path, game, catcher(), objects="lamp", budget=5000).table("reliance")
    assert table["action_change"].isna().all() and table["loss"].notna().all()


@pytest.mark.parametrize(("sign", "settings"), [(-1, {}), (1, {"untrained": balancer()})])
def test_no_flag_without_skill(sign, settings, tmp_path):
    agent = balancer(decoy=2000)
    agent.head.weight.data[:, 0] *= sign
    results = studied(tmp_path, CART, agent, **settings)
    assert set(column(results, "verdict").values()) == {"not learned"} and set(column(results, "flag").values()) == {""}
    assert results.table("reliance_methods")["rank"].isna().all()
    assert len(figures.figure(results)[1]) == 3


def test_shares_are_correlated_with_losses_over_the_agents_that_have_learned(monkeypatch):
    share, loss = [0.1, 0.2, 0.4, 0.3, 0.9, 0.5], [0.0, 0.3, 0.2, 0.5, 1.0, np.nan]
    rows = pd.DataFrame({"agent": list("abcdef"), "step": 9, "share": share, "loss": loss})
    rows = pd.concat([rows, rows.assign(step=1, share=0.5)]).assign(environment="e", object="o", method="m")
    monkeypatch.setattr(tables, "table", lambda results: rows)
    results = types.SimpleNamespace(study=types.SimpleNamespace(options=lambda model: model()))
    (found,) = tables.across_agents(results).to_dict("records")
    r = np.corrcoef(share[:5], loss[:5])[0, 1]
    low, high = np.tanh(np.arctanh(r) + np.array([-1, 1]) * stats.norm.ppf(0.975) / np.sqrt(5 - 3))
    assert [found[key] for key in ("agents", "r", "low", "high")] == pytest.approx([5, r, low, high])


def side_by_side(environment, ablated, steps):
    """The unaltered game and the altered one after the same actions, in their second game."""
    settings = parse_environment(environment)
    envs = [toys.altered(settings, interventions) for interventions in ([], [ablated])]
    for env, seed in itertools.product(envs, (5, 0)):
        env.action_space.seed(1)
        first = env.reset(seed=seed)[0]
    actions = [envs[0].action_space.sample() for _ in range(steps)]
    return first, *([env.step(action)[0] for action in actions][-1] for env in envs), envs[0]


@pytest.mark.parametrize("game", ["BreakoutNoFrameskip-v4", "hprofile/DualPong-v0"])
def test_a_frozen_paddle_stays_where_it_started_and_nothing_else_changes(game):
    _, plain, frozen, env = side_by_side(game, Freeze(["paddle"]), 14)
    _, _, hidden, _ = side_by_side(game, Hide(["paddle"]), 14)
    drawn = frozen != hidden
    assert drawn.any() and (drawn == drawn[0]).all()
    assert (plain != frozen).any() and not ((plain != frozen) & ~drawn & ~env.masks()[1 + ("Dual" in game)]).any()


def test_the_arm():
    pytest.importorskip("mujoco")
    game = "hprofile/ChoiceReaction-v0"
    config = load_config(config_of(game))
    objects = chosen_objects(config.environments["game"], config.object_groups(config.studies["study"]), None)
    assert list(objects) == ["buttons", "screen", "arm", "scene", "proprioception", "trial", "background"]
    first, plain, frozen, env = side_by_side(game, Freeze(["screen"]), 82)  # the second trial has begun
    screen = env.labels()["vision"] == 2
    assert (plain["vision"] != first["vision"])[screen].any()
    np.testing.assert_array_equal(frozen["vision"], np.where(screen, first["vision"], plain["vision"]))
    np.testing.assert_array_equal(frozen["proprioception"], plain["proprioception"])

    class Elbow(nn.Module):
        def forward(self, x):
            return x["proprioception"][:, 3:4]

    agent = hprofile.Agent(Elbow(), linear(*[[0.5]] * 26), log_std=torch.full((26,), -2.0))
    config = load_config(
        config_of(game, objects=["elbow_angle", "trial", "vision"], episodes=3, max_steps=6, budget=10)
    )
    study = config.studies["study"]
    data = hprofile.collect(game, agent, samples=3, span=30)
    options = ANALYSIS.measurement.jobs(config, study, study.agents()[0])["games"]
    games = measure(subject_of({1: agent}, config.environments["game"], data), options)
    assert (rows_of(games)["action_change"] > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objects": "B3"}, "reliance.objects: unknown object or group 'B3'"),
        ({"seeds": [7]}, "reliance.seeds: unknown seed 7"),
        ({"interventions": "freez"}, "Did you mean 'freeze'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(hprofile.HProfileError, match=message):
        load_config(toys.config(reliance=settings))
