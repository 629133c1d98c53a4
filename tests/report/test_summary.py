"""The summary, the flags and the comparison of losses: on made-up verdicts, and on policies of known dependence."""

import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from torch import nn

import hprofile
import synthetic
import toys
from browsing import opened
from hprofile.analyses.outputs import compute_table
from hprofile.analyses.reliance import figures
from hprofile.analyses.reliance.flags import IDLE, OVERLOOKED, flags
from hprofile.config.methods import method_from_arguments
from hprofile.report import summary, verdicts
from hprofile.stats.results import Results
from hprofile.storage.records import ResultFile
from plain_agents import layer

pytestmark = pytest.mark.filterwarnings("ignore::hprofile.HProfileWarning")

LAST = 160  # the step of a made-up agent's last checkpoint


def row(name, verdict, loss=0.0, blank=0.0, joint=np.nan, **others):
    """One row of a measurement. Every interval is ±5 points."""
    losses = {"loss": loss, "blank_loss": blank, "joint_loss": 0.0 if verdict == "not needed" else joint}
    ends = {"": 0, "_low": -0.05, "_high": 0.05}
    found = {"step": LAST, "object": name, "verdict": verdict, "note": "", "episodes": 10, "tested_with": 0}
    found |= {kind + end: value + shift for kind, value in losses.items() for end, shift in ends.items()}
    found |= {"unaltered": 50.0, "altered": 40.0, "random": 25.0, "untrained": 24.0, "blind": 25.0, "unskilled": 25.0}
    found |= {
        "tied": False,
        "habit": False,
        "cut_off": 0.0,
        "action_change": 0.0,
        "input_change": 1.0,
        "sensitive_to_look": False,
    }
    return found | dict.fromkeys(["kept", "kept_skill", "kept_skill_low"], np.nan) | others


def judged(folder, values, rows_of, attention=lambda agent, method, progress: np.ones(400)):
    """`Results` with the tables of reliance, in which an agent's measurement has the rows `rows_of(agent)`."""
    made = synthetic.study(folder, values, attention)
    files = {"trajectories": made.files["trajectories"], "reliance": []}
    held = {}
    for agent in made.study.agents():
        files["reliance"].append(ResultFile(str(agent), agent))
        held[str(agent)] = xr.Dataset({key: ("row", cells) for key, cells in pd.DataFrame(rows_of(agent)).items()})
    tables = [
        "reliance",
        *["reliance_comparisons"] * (len(made.each_group()) > 1),
        *["anosim"] * bool(made.study.comparisons),
    ]
    for name in tables:
        held[name] = compute_table(name, Results(made.config, files, in_memory=held))
        files[f"{name}.csv"] = [ResultFile(name)]
    return Results(made.config, files, in_memory=held)


def study_of(groups=("g",), seeds=1, checkpoints=5, **study):
    """A config with groups in CartPole, whose features are a, b, c and d."""
    values = toys.config(environments="cart", algorithms=list(groups), seeds=seeds, reliance=True, methods="swap")
    values["studies"]["pong"] |= {"comparisons": {}, "named_by_algorithm": True} | study
    values["studies"]["pong"]["dataset"] |= {"algorithm": groups[0], "seeds": 1}
    values["environments"] = {"cart": {"id": "CartPole-v1", "objects": {key: [i] for i, key in enumerate("abcd")}}}
    algorithm = values["algorithms"]["a2c"] | {"type": "a2c", "network": "mlp", "checkpoints": {"count": checkpoints}}
    values["algorithms"] = {name: algorithm | {"gamma": 0.9 + i / 1000} for i, name in enumerate(groups)}
    return values


def text_of(results):
    text = "\n".join(summary.sentences(results))
    assert not re.search(r"\b(nan|inf)\b", text)
    return text


def test_each_verdict_is_worded_in_order_with_its_numbers(tmp_path):
    rows = [
        row("idle", "not needed", action_change=0.3),
        row("small", "needed", 0.4, 0.3),
        row("large", "needed", 0.9, 1.2),
        row("spare", "followed", 0.5),
        row("lamp", "expected", 0, 2),
        row("lure", "harmful", 0.1, -1.3),
        row("left", "needed jointly", joint=1),
        row("right", "needed jointly", joint=1),
        row("goal", "untested", 0, 0.6),
        row("rare", "inconclusive", 0.18, 0.1, loss_high=np.inf),
    ]
    text = text_of(judged(tmp_path, study_of(), lambda agent: rows))
    expected = [
        "g depends on large and small: when one of them is given a false but realistic value, it loses 90% of its skill"
        " for large (85% to 95%) and 40% for small (35% to 45%).",
        "taken away, it loses 120% for large (115% to 125%)",
        "acts on spare, but can do without it",
        "only expects lamp to be there: a false but realistic value costs at most 5%",
        "gains 130% of its skill (125% to 135%) when lure is taken away",
        "needs left and right jointly: none matters alone, but it loses 100% of its skill (95% to 105%)",
        "does not need idle: with idle false or taken away, it loses at most 5%",
        "Whether it reads goal is untested",
        "The verdict on rare stays open: a false but realistic value costs 18% of its skill (at least 13%)",
        "idle does change its actions, but at little or no cost in return",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places) and places[0] == 0 and "misleads" not in text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"habit": True, "blind": 49.0}, "plays by habit: its mean return is 49 with every input false, against 50"),
        ({"blind": 45.0}, "keeps most of its gain when blind"),
        (
            {"verdict": "not learned", "loss": np.nan, "unaltered": 26.0},
            "g has not clearly learned: its mean return is 26",
        ),
        ({"cut_off": 0.5}, "50% of its episodes were truncated"),
        ({"kept_skill": 0.97, "kept_skill_low": 0.92}, "With only a left and all else taken away, it keeps 97% of its"),
    ],
)
def test_what_qualifies_the_verdicts_is_said(changes, said, tmp_path):
    rows = [row("a", "needed", 1, 1, kept=1.0) | changes, row("b", "not needed", kept=0.0) | changes]
    assert said in text_of(judged(tmp_path, study_of(), lambda agent: rows))


@pytest.mark.parametrize(
    ("earlier", "checkpoints", "date"),
    [
        ({40: "not needed", 80: "inconclusive", 120: "needed"}, 5, "between step 40 and 120"),
        ({40: "not learned", 80: "needed", 120: "needed"}, 5, "by step 80"),
        ({40: "needed", 80: "not needed", 120: "expected"}, 5, "between step 120 and 160"),
        ({40: "inconclusive"}, 5, None),
        ({0: "not needed"}, 2, None),
    ],
)
def test_a_need_is_dated_by_the_tested_checkpoints(earlier, checkpoints, date, tmp_path):
    rows = [*(row("a", verdict, step=step) for step, verdict in earlier.items()), row("a", "needed", 1, 1)]
    text = text_of(judged(tmp_path, study_of(checkpoints=checkpoints), lambda agent: rows))
    assert re.findall(r"came to need a (.*?)\.", text) == [date] * bool(date)
    assert ("since" in text) == (checkpoints > 2)


def test_hundreds_of_objects_stay_readable(tmp_path):
    kinds = [("needed", 0.5), ("not needed", 0), ("inconclusive", 0.2)]
    rows = [row(f"x{i}", *kinds[i % 3], 0.1 - i / 10_000) for i in range(300)]
    results = judged(tmp_path, study_of(), lambda agent: rows)
    text = text_of(results)
    assert len(text) < 1800 and text.count("91 more") == 3 and "costs at most 25%" in text
    assert len(figures.figure(results)[0].axes[0].get_yticks()) == figures.MOST_OBJECTS


def needing(name, loss=1.0):
    return [row(key, "needed", loss, loss) if key == name else row(key, "not needed") for key in "abcd"]


def test_a_verdict_that_is_open_in_one_agent_has_that_agents_interval_and_a_tie_is_named(tmp_path):
    def rows_of(agent):
        return [row("a", "not needed") if agent.seed else row("a", "inconclusive", 0.2)]

    text = text_of(judged(tmp_path, study_of(seeds=3), rows_of))
    assert "a (in 1 of the 3 agents) stays open: a false but realistic value costs 20% of its skill (15% to" in text
    assert "does not need" not in text and "It is about the same for b, c and d." in text


def test_tied_objects_are_not_said_to_be_harmless_when_false(tmp_path):
    rows = [row(name, "expected", blank=0.9, tied=True) for name in "ab"]
    text = text_of(judged(tmp_path, study_of(), lambda agent: rows))
    assert "It only expects a and b to agree: false values that agree cost at most 5% of its skill" in text


def test_groups_with_equal_verdicts_share_a_paragraph(tmp_path):
    values = study_of([f"g{i}" for i in range(12)], checkpoints=2)
    results = judged(tmp_path, values, lambda agent: needing("b" if agent.algorithm == "g7" else "a"))
    many, one, compared, _ = text_of(results).split("\n")
    assert many.startswith("Each of 11 groups (g0, g1,") and "2 more) depends on a:" in many
    assert one.startswith("g7 depends on b:") and "too few agents" in compared


@pytest.mark.parametrize(("seeds", "gap", "differs"), [(6, 0.5, True), (6, 0, False), (3, 0.5, False)])
def test_groups_are_compared_by_their_losses(seeds, gap, differs, tmp_path):
    values = study_of(["x", "y"], seeds, checkpoints=2, comparisons={"final": {"test": "anosim", "by": "algorithm"}})
    rng = np.random.default_rng(0)
    results = judged(
        tmp_path,
        values,
        lambda agent: needing("a", 0.4 + agent.seed / 50 + gap * (agent.algorithm == "y")),
        lambda agent, method, progress: rng.uniform(1, 2, 4),
    )
    test = results.table("reliance_comparisons").set_index("object").loc["a"]
    assert (test["p_holm"] <= 0.05) == differs and ("too small" in str(test["note"])) == (seeds == 3)
    text = text_of(results)
    assert "no difference was found between the profiles" in text and "largest gap" not in text
    assert ("a false value of a costs y 95% and x 45%" in text) == differs
    assert ("No difference between the losses of the groups was found" in text) != differs
    if differs:
        assert test["p"] == pytest.approx(2 / 924, abs=1e-3) and test["p_holm"] == pytest.approx(4 * test["p"])


@pytest.mark.parametrize(("dual_follows", "opponent_misses"), [("B2", False), ("B1", False), ("B2", True)])
def test_the_ball_that_pays_is_named_only_if_the_rules_and_the_losses_show_it(dual_follows, opponent_misses, tmp_path):
    values = toys.config(reliance=True, comparisons={})
    values["environments"]["v2"] = {"id": "hprofile/DualPong-v0", "opponent_misses": opponent_misses}

    def rows_of(agent):
        followed = dual_follows if agent.environment == "v2" else "B1"
        return [row(ball, "needed", 0.8, 0.8) if ball == followed else row(ball, "not needed") for ball in ("B1", "B2")]

    text = text_of(judged(tmp_path, values, rows_of))
    opening = "Each group follows the ball that pays it most: v1 follows B1 and v2 follows B2."
    assert text.startswith(opening if (dual_follows, opponent_misses) == ("B2", False) else "v1 depends on B1:")


def test_the_table_has_intervals_and_explains_its_own_words(tmp_path):
    (table,) = verdicts.tables(judged(tmp_path, study_of(seeds=2), lambda agent: needing("c")))
    assert table.rows[0][:4] == ["c", "needed (2 of 2)", "100% (95% to 105%)", "100% (95% to 105%)"]
    assert [word for word, _ in table.key] == ["needed", "not needed", *table.columns[2:5]]


@pytest.mark.parametrize(
    ("method", "changes", "expected"),
    [
        ("lrp", {}, [IDLE, OVERLOOKED]),
        ("swap", {}, ["", ""]),
        ("swap", {"h": [0.4, 0.001]}, ["", OVERLOOKED]),
        ("lrp", {"action_change": 0.3}, ["", ""]),
        ("lrp", {"action_change": np.nan}, ["", ""]),
        ("lrp", {"share": [0.6, 0.4]}, ["", ""]),
        ("lrp", {"area_share": [0.85, 0.15]}, ["", ""]),
        ("lrp", {"untrained_share": [0.85, 0.15]}, ["", ""]),
        *(("lrp", {"verdict": [other, "needed"]}, ["", ""]) for other in ("followed", "harmful", "needed jointly")),
        ("lrp", {"verdict": ["not needed", "expected"]}, ["", ""]),
    ],
)
def test_only_a_clear_contradiction_is_flagged(method, changes, expected):
    columns = {"verdict": ["not needed", "needed"], "share": [0.9, 0.1], "h": [0.45, 0.05], "action_change": 0.0}
    columns |= {"even_share": 0.5, "area_share": 0.5, "untrained_share": np.nan}
    assert flags(pd.DataFrame(columns | changes), method_from_arguments(method, {})).tolist() == expected


def test_the_forest_plot_is_sorted_and_marks_a_cut_interval():
    rows = pd.DataFrame([row("a", "not needed"), row("b", "needed", 0.9, 0.5, loss_high=np.inf)])
    (panel,) = figures.losses_figure(rows, 0.2).axes
    assert [label.get_text() for label in panel.get_yticklabels()] == ["b\nneeded", "a\nnot needed"]
    arrows = [x for line in panel.lines if line.get_marker() in "<>" for x in line.get_xdata()]
    assert arrows == [panel.get_xlim()[1]]


class Sides(gym.Env):
    """Each step pays for naming a side. The first two features tell it: with `late`, one until then and one after."""

    observation_space = gym.spaces.Box(-9, 9, (3,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, steps=20, late=None):
        self.steps = steps
        self.late = late

    def observe(self):
        self.side = np.sign(self.np_random.random() - 0.5)
        noise = self.np_random.uniform(-1, 1)
        shown = [1, 1] if self.late is None else [self.time < self.late, self.time >= self.late]
        return np.float32([self.side * shown[0], self.side * shown[1], noise])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        reward = float(action == (self.side > 0))
        self.time += 1
        return self.observe(), reward, self.time == self.steps, False, {}


def reading(*weights):
    return {1: hprofile.Agent(nn.Identity(), layer([[0.0] * 3, [40.0 * weight for weight in weights]]))}


def diagnosed(groups, env=Sides, **options):
    objects = {"a": [0], "b": [1], "noise": [2]}
    return hprofile.diagnose(
        groups,
        env,
        objects=objects,
        **{"methods": "swap", "cores": 1, "budget": 40_000, "sufficient": False} | options,
    )


def test_a_cue_that_shows_late_in_an_episode_is_found():
    found = diagnosed([reading(1, 1, 0)], lambda: Sides(90, late=30))
    assert found.summary.startswith("agent depends on b and a:") and "misleads" not in found.summary


def test_equal_groups_show_no_difference():
    found = diagnosed({"x": [reading(1, 0, 0), reading(1, 0, 0.4)], "y": [reading(1, 0, 0), reading(1, 0, 0.41)]})
    assert "No difference between the losses of the groups was found" in found.summary
    assert "no difference was found between the profiles" in found.summary and " differ " not in found.summary
    assert found.comparisons.query("test == 'losses'")["note"].str.contains("too small").tolist() == [True] * 3


def test_agents_that_differ_are_told_apart():
    text = diagnosed([reading(1, 0, 0), reading(0, 1, 0)]).summary
    assert "one agent (seed 0) needs a," in text and "one agent (seed 1) needs b," in text
    assert "does not need noise" in text and "open" not in text


def test_one_checkpoint_leads_with_its_losses_and_shows_the_traces(browser, tmp_path):
    found = diagnosed([reading(1, 0, 0)])
    assert found.plot().axes[0].get_xlabel() == "Skill lost"
    with opened(browser, found.save(tmp_path)) as page:
        assert page.locator(".lead figcaption b").all_inner_texts() == ["What each object costs."]
        assert not page.is_visible("#share-plot") and "runs on this information" in page.inner_text(".objects")
        assert page.locator(".example b").all_inner_texts()[0] == "a"
        lines = [line.get_attribute("points") for line in page.locator(".example").first.locator("polyline").all()]
        normal, resampled, blank = ([point.split(",")[1] for point in line.split()] for line in lines)
        assert normal != resampled and len(set(normal)) == len(set(resampled)) == 2 and len(set(blank)) == 1


class Lights(Sides):
    """The side is a red light on the left or right of a picture. A blue one is noise."""

    observation_space = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def observe(self):
        side, _, noise = super().observe()
        image = np.zeros((8, 8, 3), np.uint8)
        image[2, 6 if side > 0 else 1, 0] = image[4 + int(16 * noise) % 4, int(4 * noise + 4) % 8, 2] = 255
        return image


def test_an_object_in_a_picture_is_shown_at_one_moment_in_three_views(browser, tmp_path):
    weights = torch.zeros(2, 3, 8, 8)
    weights[0, 0, 2, 1] = weights[1, 0, 2, 6] = 40
    agent = hprofile.Agent(nn.Flatten(), layer(weights.flatten(1).tolist()))
    objects = {"cue": "#ff0000", "noise": "#0000ff"}
    found = hprofile.diagnose({1: agent}, Lights, objects=objects, methods="swap", samples=10, cores=1, budget=5000)
    path = found.save(tmp_path)
    cue = xr.load_dataset(next(tmp_path.glob("reliance/**/*.nc"))).sel(example="cue")
    normal, resampled, blank = clips = cue["example_clip"].values
    assert (clips[..., 2] == normal[..., 2]).all() and not blank[..., 0].any()
    moment = (cue["example_moment"] - cue["example_start"]).item()
    assert (resampled[moment] != normal[moment]).any() and resampled[moment, ..., 0].sum() == 255
    with opened(browser, path) as page:
        images = page.locator(".example").first.locator("img").all()
        assert [image.evaluate("image => image.decode().then(() => image.naturalWidth)") for image in images] == [8] * 6
