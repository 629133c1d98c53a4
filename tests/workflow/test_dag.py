"""What Snakemake plans, without running it."""

import re
import sys
from collections import Counter

import pytest
import yaml

from hprofile.layout import Layout
from hprofile.studies.loading import load_config
from hprofile.workflow import jobs as work
from workflows import ROOT, cart, copy_workflow, jobs, run, snakemake


@pytest.mark.parametrize("name", ["quick", "paper"])
def test_the_library_lists_the_jobs_that_snakemake_plans(name, tmp_path):
    values = yaml.safe_load((ROOT / f"configs/{name}.yaml").read_text()) | {"keep_checkpoints": 2}
    listed = work.jobs(Layout(load_config(values), f"results/{name}"))
    output = snakemake(copy_workflow(tmp_path), values, "-n")
    assert jobs(output) == Counter(job.rule for job in listed) + Counter(["all"])
    assert set(listed.values()) <= set(re.findall(r"^    output: ([^,\n]+)", output, re.MULTILINE))


@pytest.mark.parametrize(
    ("device", "gpus", "asking"), [("cuda:1", "", ["train"]), ("auto", "", []), ("auto", "GPU 0: A card", ["train"])]
)
def test_only_training_asks_for_a_gpu(device, gpus, asking, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {gpus}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    output = snakemake(copy_workflow(tmp_path), cart() | {"device": device}, "-n")
    blocks = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", output, re.MULTILINE)
    assert len(blocks) > 5 and [rule for rule, block in blocks if "gpu=1" in block] == asking


def test_the_config_is_read_as_it_was_typed(tmp_path):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(cart()).replace("name: test", "name: 010"))
    dry_run = sys.executable, "-m", "snakemake", "-n", "--snakefile", ROOT / "Snakefile"
    assert "results/010/index.html" in run(tmp_path, *dry_run)
    assert "results/007/index.html" in run(tmp_path, *dry_run, "--config", "name=007")
