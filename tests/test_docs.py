import re

import pytest
import yaml

from hprofile.analyses.ball_test.settings import BallTest
from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.analyses.counterfactuals import settings as hypotheses
from hprofile.analyses.neurons.settings import Neurons
from hprofile.analyses.perturbation_test.settings import Condition, PerturbationTest
from hprofile.analyses.randomization.settings import Randomization
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.sensitivity.settings import Sensitivity
from hprofile.config import algorithms, arm, comparisons, imported, methods, pong, study
from hprofile.config import custom as own
from hprofile.config.root import Config
from hprofile.config.sampling import DatasetSettings, Evaluation
from hprofile.replication import ledger, matching
from hprofile.stats.results import read_table
from hprofile.workflow.loading import load_config
from workflows import ROOT, layout_of

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
SCHEMA = {
    "configuration.md": [
        *(Config, Evaluation, study.Study, DatasetSettings, comparisons.Comparison, methods.Method),
        *(algorithms.A2C, algorithms.PPO, algorithms.QRDQN, algorithms.Checkpoints, algorithms.Decay),
        *(Sensitivity, Neurons, Randomization, Bootstrap, PerturbationTest, Condition),
    ],
    "method.md": [methods.LRP, methods.SmoothGrad, methods.Perturbation, methods.Object],
    "pong.md": [pong.PongOptions, BallTest],
    "arm.md": [arm.ChoiceOptions],
    "counterfactuals.md": [hypotheses.Hypothesis],
    "reliance.md": [Reliance],
    "own-agents.md": [own.CustomEnvironment, own.ReadyDataset, imported.Import],
}


@pytest.mark.parametrize("page", SCHEMA)
def test_every_key_of_the_config_is_documented(page):
    code = " ".join(re.findall(r"```.*?```|`[^`\n]+`", PAGES[page], re.DOTALL))
    elsewhere = methods.Method.known_keys() if page == "method.md" else []
    keys = {key for model in SCHEMA[page] for key in model.known_keys() if key not in (*model.derived, *elsewhere)}
    assert keys - set(re.findall(r"\w+", code)) == set()


def test_the_algorithms_defaults_are_as_documented():
    models = algorithms.A2C, algorithms.PPO, algorithms.DQN, algorithms.QRDQN
    table = PAGES["configuration.md"].partition("## Algorithms")[2].partition("## Methods")[0]
    rows = re.findall(r"^\| `(\w+)[^|]*\|(.*)\|$", table, re.MULTILINE)
    assert len(rows) > 20
    for key, cells in rows:
        for model, cell in zip(models, (cell.strip(" `") for cell in cells.split("|")), strict=True):
            assert bool(cell) == (key in model.model_fields), (key, model)
            if cell:
                assert model(type="", **{key: None if cell == "none" else cell}) == model(type=""), (key, model)


def test_the_pong_page_starts_with_a_whole_config():
    block = re.findall(r"```yaml\n(.*?)```", PAGES["pong.md"], re.DOTALL)[0]
    assert len(load_config(yaml.safe_load(block)).studies["pong"].agents()) == 15


def test_the_published_ledger_follows_from_the_laptop_runs_results():
    folder = ROOT / "docs/results/laptop"
    measured = ledger.table(matching.evidence(layout_of("laptop", folder)))
    rows = ledger.in_words(measured)
    assert rows == ledger.in_words(read_table(folder / "replication/ledger.csv"))

    page = PAGES["replication.md"]
    tested = [[cell for key, cell in row.items() if key != "Note"] for row in rows if row["Measured"]]
    assert re.findall(r"^\| (.* reproduced) \|$", page, re.MULTILINE) == [" | ".join(cells) for cells in tested]
    counts = measured["verdict"].value_counts()[[ledger.REPRODUCED, ledger.NOT_REPRODUCED, ledger.NOT_TESTED]]
    assert f"(pong.md#the-laptop-run) | {' | '.join(map(str, counts))} |" in page


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        assert (folder / path).exists(), path
        headings = re.findall(r"^#+ (.*)", (folder / (path or page)).read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
