"""From a short real experiment's files to every table, figure and sentence."""

import pytest

import synthetic
from hprofile.analyses.counterfactuals import ANALYSIS
from hprofile.analyses.counterfactuals.findings import sentences
from hprofile.analyses.counterfactuals.measure import counterfactuals
from hprofile.analyses.counterfactuals.settings import Protocol
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.config.environments import parse_environment
from hprofile.config.interventions import AMIDAR
from hprofile.stats.results import read_table
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from toys import always

WORDS = {"concepts": "x", "representation": "r", "behavior": "b", "prediction": "unchanged", "smallest_effect": 0.1}
WORDS |= {"episodes": 2, "saliency": ["jacobian", "perturbation_critic"], "moments": 1, "max_steps": 6}
MOVED = {"type": "move_enemy", "doses": [-2, -4], "same_row": False}
HYPOTHESES = {
    "score": WORDS | {"region": "score_field", "interventions": "fixed", "moments": "start", "steps": 3},
    "enemy": WORDS | {"region": "enemies", "interventions": {"moved": MOVED}, "observe": True},
    "never": WORDS | {"region": "enemies", "interventions": {"moved": MOVED | {"same_row": True}}},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Seed 0 has learned, by its made-up scores, and seed 1 has not."""
    folder = tmp_path_factory.mktemp("counterfactuals")
    study = {"environments": "amidar", "algorithms": "a2c", "seeds": 2, "dataset": {"algorithm": "a2c", "seeds": 1}}
    values = {"name": "x", "environments": {"amidar": AMIDAR}, "algorithms": {"a2c": {"checkpoints": {"count": 2}}}}
    values["studies"] = {"s": study | {"hypotheses": HYPOTHESES}}
    found = synthetic.study(folder, values, lambda *_: [1, 2, 3], lambda agent, progress: progress * (agent.seed == 0))
    found.files["counterfactuals"] = []
    for name, hypothesis in found.study.hypotheses.items():
        data = counterfactuals(always(0, 10), parse_environment(AMIDAR), Protocol(**hypothesis.protocol()))
        write_netcdf(with_header(data, "counterfactuals", {}), folder / f"{name}.nc")
        found.files["counterfactuals"] += [
            ResultFile(folder / f"{name}.nc", each, part=name) for each in found.study.agents()
        ]
    for name in ANALYSIS.tables:
        make_table(name, found, folder / f"{name}.csv")
        found.files[f"{name}.csv"] = [ResultFile(folder / f"{name}.csv")]
    return found


def test_tables_and_sentences(results):
    table = results.table("hypotheses").dropna(subset="verdict")
    assert table.groupby("seed")["verdict"].unique().map(list).to_dict() == {0: ["inconclusive"], 1: ["not tested"]}
    assert table[table["hypothesis"] == "never"]["note"].str.contains("no moment suited").any()
    assert set(results.table("distance_regressions")["design"]) == {"observational", "interventional"}
    assert set(results.table("reward_correlations")["hypothesis"]) == {"score"}
    text = " ".join(sentences(results))
    assert "score, amidar: not tested on 1 of 2 agents" in text and "test nothing" in text
    assert "enemy, amidar, by jacobian: inconclusive. Change from the control: moved undefined" in text


@pytest.mark.parametrize("kind", ANALYSIS.figures)
def test_figures(results, kind, tmp_path):
    make_figure(kind, results, tmp_path / "f.png", tmp_path / "f.pdf", tmp_path / "f.csv")
    assert (tmp_path / "f.png").stat().st_size > 10_000 and "hypothesis" in read_table(tmp_path / "f.csv")
