import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.colors import to_hex

import synthetic
import toys
from hprofile.analyses.agreement.figures import agreement
from hprofile.analyses.comparisons import figures as comparisons
from hprofile.analyses.outputs import compute_table
from hprofile.analyses.overview.figures import curves as training
from hprofile.analyses.overview.figures import profiles
from hprofile.analyses.overview.figures.finding import finding
from hprofile.analyses.overview.figures.members import members
from hprofile.analyses.reliance.consensus import LOSSES
from hprofile.analyses.reliance.figures import losses_figure
from hprofile.config.environments import parse_environment
from hprofile.config.study import AgentName
from hprofile.papers.analyses.sensitivity.figures import sensitivity
from hprofile.plots import style
from hprofile.registry import ENVIRONMENTS
from hprofile.stats import anosim
from hprofile.stats.results import Results, write_table
from hprofile.stats.trajectories import final
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from hprofile.studies.loading import load_config


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return synthetic.study(tmp_path_factory.mktemp("study"), toys.config(seeds=3), synthetic.diverging())


def test_curves_are_means_and_bands_are_deviations_across_seeds(results):
    figure, table = training.trajectories(results)
    panel, share = figure.axes[3], results.trajectories["share"].sel(object="B2").values[3:, 0]
    index = [to_hex(line.get_color()) for line in panel.lines].index(style.object_colours(results)["B2"].lower())
    np.testing.assert_allclose(panel.lines[index].get_ydata(), share.mean(axis=0))
    top = panel.collections[index].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx((share.mean(axis=0) + share.std(axis=0, ddof=1)).max())
    assert len(table) == 6 * 3 * 6 and table["score"].notna().all()


def test_bars_are_the_final_shares_in_the_objects_colours(results):
    bars = profiles.final(results)[0].axes[1].patches
    np.testing.assert_allclose(
        [bar.get_height() for bar in bars], final(results.trajectories)["share"][3:, 0].mean("agent")
    )
    assert [to_hex(bar.get_facecolor()).upper() for bar in bars] == list(style.object_colours(results).values())


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """One seed is so unlike the others that bands reach below 0. No agent has shares at steps 0 and 80."""
    comparison = {"test": "ttest", "by": "environment", "object": "B1"}
    values = toys.config(seeds=3, methods=["lrp", "swap"], comparisons={"t": comparison}, checks=["agreement"])
    values["algorithms"]["a2c"]["checkpoints"] = {"count": 5}
    rng = np.random.default_rng(0)
    found = synthetic.study(
        tmp_path_factory.mktemp("awkward"), values, lambda agent, *_: rng.random(6) + 99 * (np.arange(6) == agent.seed)
    )
    data = found.trajectories
    data["share"][:, :, [0, 2]] = np.nan
    held = {"trajectories": data} | {f"{name}.csv": compute_table(name, found) for name in ("ttest", "agreement")}
    return Results(found.config, {name: [ResultFile(name)] for name in held}, in_memory=held)


@pytest.mark.parametrize(
    "draw", [finding, training.trajectories, profiles.final, members, comparisons.ttest, agreement]
)
def test_no_axis_cuts_a_band_and_no_curve_passes_an_undefined_share(awkward, draw):
    figure, _ = draw(awkward)
    for panel in figure.axes:
        bottom, top = panel.get_ylim()
        assert bottom <= panel.dataLim.y0 and panel.dataLim.y1 <= top
    curves = [line for panel in figure.axes for line in panel.lines if len(line.get_xdata()) == 5]
    gaps = {tuple(np.isnan(line.get_ydata())) for line in curves} - {(False,) * 5}  # those are returns, and h
    assert gaps == (set() if draw is profiles.final else {(True, False, True, False, False)})


def test_the_leading_figures_table_has_all_that_is_drawn(awkward):
    _, table = finding(awkward)
    row = table.set_index(["agent", "method", "step", "object"]).loc["v2/a2c/seed_1", "lrp", 120, "B2"]
    stored = awkward.trajectories.sel({"agent": "v2/a2c/seed_1", "method": "lrp", "step": 120, "object": "B2"})
    expected = [stored["share"].item(), stored["h"].item(), 7.5, 2 / 21]
    assert row[["share", "h", "score", "area_share"]].tolist() == pytest.approx(expected)
    assert table.loc[table["step"] == 0, "share"].isna().all()


def test_a_tick_is_labelled_with_its_value():
    _, ((panel,),) = style.grid(1, 1)
    style.percent_axis(panel.yaxis)
    panel.set_yticks([-0.025, 0.1 + 0.2 - 0.3, 0.075, 0.6])
    assert [label.get_text() for label in panel.get_yticklabels()] == ["−2.5%", "0%", "7.5%", "60%"]


@pytest.mark.parametrize(("low", "arrows"), [(-0.3, []), (-0.89, ["<"]), (-np.inf, ["<"])])
def test_an_interval_is_whole_or_ends_in_an_arrow(low, arrows):
    row = dict.fromkeys(LOSSES, 0.0) | {"object": "ball", "verdict": "inconclusive", "tested_with": 0, "tied": False}
    (panel,) = losses_figure(pd.DataFrame([row | {"loss_low": low}]), 0.025).axes
    assert [line.get_marker() for line in panel.lines if line.get_marker() in "<>"] == arrows
    assert (panel.get_xlim()[0] > low) == bool(arrows)
    assert "matters from 2.5%" in [text.get_text() for text in panel.figure.legends[0].texts]


def test_dissimilarity_shows_every_pair_of_agents_once(results, tmp_path):
    write_table(anosim.table(results), tmp_path / "anosim.csv")
    results = Results(results.config.plain(), results.files | {"anosim.csv": [ResultFile(tmp_path / "anosim.csv")]})
    figure, table = comparisons.dissimilarity(results)
    assert table["pair"].value_counts().to_dict() == {"between": 9, "within": 6}
    assert figure.axes[0].get_xlabel().startswith("R = 1.00") and set(table["effect_size"]) == {1}


@pytest.mark.filterwarnings("error:constrained_layout")
def test_the_arms_long_names_leave_room_for_the_sobol_indices(tmp_path):
    values = toys.config(environments="car", algorithms="ppo", dataset={"algorithm": "ppo", "seeds": 1}, comparisons={})
    values["environments"]["car"] = "hprofile/RemoteDriving-v0"
    values["algorithms"] = {"ppo": {"network": "visuomotor"}}
    config = load_config(values)
    objects = list(config.environments["car"].objects)
    outputs = [*(f"h({name})" for name in objects), "cost"]
    found = xr.Dataset(
        {"h": (("draw", "object"), [[len(name) for name in objects]] * 2)}
        | dict.fromkeys(("N", "q", "cost"), ("draw", [1, 2]))
        | dict.fromkeys(("ST", "ST_conf"), (("parameter", "output"), np.ones((2, len(outputs))))),
        {"object": objects, "parameter": ["q", "N"], "output": outputs},
    )
    write_netcdf(with_header(found, "sensitivity", {}), tmp_path / "found.nc")
    with style.theme():
        figure, _ = sensitivity(
            Results(config.plain(), {"sensitivity": [ResultFile(tmp_path / "found.nc", AgentName("car", "ppo", 0))]})
        )
        figure.draw_without_rendering()
    assert figure.axes[3].bbox.height / figure.dpi > 0.8  # inches


def test_an_object_has_one_colour_everywhere_and_shares_it_with_none_in_its_environment():
    seen = {}
    for name in ENVIRONMENTS.entries:
        colours = style.colours_of(parse_environment(name).objects)
        assert len(set(colours.values())) == len(colours)
        assert all(seen.setdefault(each, colour) == colour for each, colour in colours.items())


@pytest.mark.parametrize("assign", [style.category_colours, style.method_colours])
@pytest.mark.parametrize("count", [8, 10, 30])
def test_no_two_groups_or_methods_share_a_colour(assign, count):
    assert len(set(assign(map(str, range(count))).values())) == count


def test_the_largest_of_many_objects_get_colours_of_the_palette():
    names = [f"feature_{i}" for i in range(40)]
    shown = style.largest_objects(pd.DataFrame({"object": names, "share": range(40)}), style.colours_of(names))
    assert shown == style.colours_of(names[30:]) and len(set(shown.values())) == 10


def test_b2_follows_b1_beside_a_game_without_it():
    values = toys.config(environments=["v0", "v1"], comparisons={})
    values["environments"]["v0"] = "hprofile/BaselinePong-v0"
    assert Results(load_config(values).for_study("pong"), {}).objects()[:3] == ["B1", "B2", "paddle"]


def test_a_mean_bridges_another_grid_but_not_an_undefined_value():
    def middle(steps, values):
        rows = pd.DataFrame({"step": [*steps, 0, 1, 2], "y": [*values, 0, 0, 0], "hue": "x"})
        _, ((panel,),) = style.grid(1, 1)
        style.mean_curves(panel, rows.assign(agent=["a"] * len(steps) + ["b"] * 3), "y", "hue", {"x": "black"})
        return panel.lines[0].get_ydata()[1]

    assert (middle([0, 2], [0, -1]), middle([0, 1, 2], [0, np.nan, -1])) == (-0.25, 0)
