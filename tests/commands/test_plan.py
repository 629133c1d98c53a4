import re
import shutil

import pytest
import yaml

from hprofile.cli import main
from hprofile.commands import plan as planning
from hprofile.commands.plan import rates as measuring
from hprofile.config.reading import read_config
from hprofile.config.study import AgentName
from hprofile.studies.loading import load_config
from hprofile.training.train import train
from workflows import ROOT, cart


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "start_up", lambda module: 0)
    monkeypatch.setattr(measuring, "SECONDS", 0.01)


def test_a_plan_writes_nothing_and_counts_what_the_store_holds(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(cart(seeds=3)))
    assert main(["plan", "--cores", "4"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]
    printed = capsys.readouterr().out
    assert "3 agents. 3 to train, 0 already trained" in printed and "On 4 cores" in printed
    config = load_config(cart(seeds=3))
    train(config.training(AgentName("cart", "a2c", 1)), "results/test/store", "manifest.json")
    assert "2 to train, 1 already trained" in planning.plan(config)
    shorter = load_config(cart(seeds=3, steps=40, checkpoints={"count": 3}))  # whose checkpoints are among those
    assert "2 to train, 1 already trained" in planning.plan(shorter)


def test_a_run_that_is_stored_under_a_hash_of_its_labels_too_counts_as_trained(tmp_path):
    old = ROOT / "tests/fixtures/format_1"
    shutil.copytree(old / "store", tmp_path / "results/old/store")
    config = load_config(read_config(old / "config.yaml"))
    agent = AgentName("cart", "a2c", 0)
    assert not (old / "store" / config.training(agent).key).exists()
    assert planning._reused(config, [agent], tmp_path / "results/old/store") == {agent}


def test_hours_and_disk_follow_from_the_rates(monkeypatch):
    rates = measuring.Rates(0.0036, 0.01, 0, {"lrp": 0}, 10**8, 5 * 10**8, {"lrp": 0}, {"lrp": 0})
    monkeypatch.setattr(planning, "measure", lambda *_: rates)
    values = cart(seeds=3, steps="2M") | {"evaluation": {"episodes": 10, "max_steps": 7200}}
    printed = planning.plan(load_config(values))
    assert re.search(r"^train +3 +6 +1\.5 GB +3\.0 GB$", printed, re.MULTILINE)
    assert re.search(r"^score +3 +0 to 3 ", printed, re.MULTILINE)
