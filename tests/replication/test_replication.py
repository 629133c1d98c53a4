import pytest
from matplotlib.text import Text

import synthetic
import toys
from hprofile import HProfileError
from hprofile.layout import Layout
from hprofile.papers.replication import figures as replication
from hprofile.papers.replication import matching, papers
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.records import paths_in
from hprofile.studies.loading import load_config
from workflows import ROOT, layout_of


def test_the_paper_config_has_every_target_and_the_docs_list_them():
    assert matching.possible_targets(layout_of("paper")) == list(papers.targets())
    page = (ROOT / "docs/reference/replication.md").read_text()
    assert all(f"`{target}`" in page for target in papers.targets())


def test_the_laptop_config_has_the_pong_figures():
    expected = ["figure_3", "figure_12", "figure_15", "figure_18", "figure_22"]
    assert matching.possible_targets(layout_of("laptop")) == expected


def test_a_figure_leaves_out_the_panels_that_a_config_lacks_and_says_so():
    rows = matching.panels(layout_of("buttons"), "figure_4")
    assert [[panel["label"] for panel, _ in row] for row in rows] == [["b", "d"], ["e, f", "g"]]
    assert matching.title("figure_4", rows).endswith("(4 of the paper's 6 panels)")


@pytest.mark.parametrize(
    ("config", "target", "ending"),
    [
        ("minatar", "figure_2", "by algorithm, in MinAtar's Breakout"),
        ("paper", "figure_2", "in Atari's Breakout, Pong, Space Invaders and Ms. Pac-Man"),
        ("laptop", "figure_12", "A frame of the redesigned Dual Pong"),
        ("paper", "figure_12", "A frame of Dual Pong"),
    ],
)
def test_a_title_names_the_games_that_were_run(config, target, ending):
    assert matching.title(target, matching.panels(layout_of(config), target)).endswith(ending)


def test_every_title_of_a_minatar_figure_says_so():
    layout = layout_of("minatar")
    for target in matching.possible_targets(layout):
        assert "MinAtar's Breakout" in matching.title(target, matching.panels(layout, target))


def test_minatar_stands_in_for_breakout_but_not_for_its_scores():
    found = matching.evidence(layout_of("minatar"))
    (source,) = found["bricks_dqn"][1]
    assert source.is_scaled_down and "MinAtar's game" in source.departures and len(source.agents) == 10
    assert "lacks the environment breakout" in found["score_dqn"][1]
    assert "lacks a condition that recolours bricks" in found["recoloured_dqn"][1]


def test_a_target_reads_only_what_it_shows():
    def files(target):
        rows = matching.panels(layout_of("paper"), target)
        return {path for row in rows for _, source in row for path in paths_in(source.files)}

    assert files("figure_12") == {"results/pong/screenshots/dual.nc"}
    assert files("figure_5") == {"results/atari/checks/neurons/breakout/a2c/seed_0.nc"}


def test_a_figure_of_one_agent_claims_no_more():
    ((_, source),), *_ = matching.panels(layout_of("paper"), "figure_5")
    assert source.scale.startswith("single agents, for 10,000,000 steps")


def test_only_the_papers_lrp_stands_for_it_and_other_options_are_named():
    values = toys.config(comparisons={}, methods=["critic", "signed"])
    values["methods"] = {"critic": {"type": "lrp", "target": "value"}, "signed": {"type": "lrp", "weights": "signed"}}
    (source,) = matching.evidence(Layout(load_config(values), "results"))["reward_r"][1]
    assert source.methods == ["signed"] and "other settings of lrp (weights)" in source.departures


def test_the_paper_config_departs_from_the_papers_in_nothing():
    found = matching.evidence(layout_of("paper")).values()
    assert {source.departures for _, sources in found for source in sources} == {""}


def test_the_error_names_the_study_that_is_lacking():
    with pytest.raises(HProfileError, match=r"figure_2 cannot .* 'test': it has no study 'atari'"):
        matching.panels(Layout(load_config(toys.config()), "results"), "figure_2")


def test_a_figure_has_its_panels_and_states_its_scale(tmp_path):
    values = toys.config(environments=["v1", "v2", "swapped"], comparisons={}, methods=["gradient", "lrp"])
    values["environments"]["swapped"] = {"id": "hprofile/DualPong-v0", "swap_colours": True}
    results, layout = synthetic.study(tmp_path, values, synthetic.diverging()), Layout(load_config(values), tmp_path)
    write_netcdf(results.trajectories, layout.path("trajectories", study="pong"))
    figure, table = replication.compose("Title", ["test"], matching.panels(layout, "figure_15"))
    assert [panel.get_title() for panel in figure.axes] == ["v1", "v2", "swapped"] and set(table["method"]) == {"lrp"}
    text = " ".join(" ".join(each.get_text().split()) for each in figure.findobj(Text))
    assert "n = 2 a group, for 160 steps (paper scale: 20, for 10,000,000), without baseline, with the small" in text
