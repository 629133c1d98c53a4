"""Running the real workflow from a test."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

from hprofile.config.reading import read_config
from hprofile.layout import Layout
from hprofile.studies.loading import load_config

ROOT = Path(__file__).parents[1]


def layout_of(name, folder="results"):
    return Layout(load_config(read_config(ROOT / f"configs/{name}.yaml")), str(folder))


def copy_workflow(folder):
    for name in ("rules", "scripts", "envs", "configs", "profiles"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


def run(folder, *command, succeeds=True, **options):
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout


def command(folder, config, *arguments, cores=2):
    (folder / "test.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return [sys.executable, "-m", "snakemake", *arguments, "--cores", str(cores), "--configfile", "test.yaml"]


def snakemake(folder, config, *arguments, cores=2, succeeds=True):
    return run(folder, *command(folder, config, *arguments, cores=cores), succeeds=succeeds)


def jobs(output):
    """Count the jobs of each rule. The rules for tables count as one, and so do those for figures."""
    rules = re.findall(r"^(?:local)?rule ([\w-]+):", output, re.MULTILINE)
    return Counter(re.sub(r"^(tables|figures)_.*", r"\1", rule) for rule in rules)


def stored(folder):
    """Every checkpoint and resume state, with when it was written."""
    return {path: path.stat().st_mtime_ns for path in folder.glob("**/results/test/store/*/[!.]*.safetensors")}


def cart(seeds=1, **algorithm):
    """The cheapest config that trains, scores and profiles."""
    algorithm = {"network": "mlp", "steps": 80, "n_envs": 2, "checkpoints": {"count": 5}} | algorithm
    dataset = {"algorithm": "a2c", "seeds": 1, "samples": 6, "span": 20}
    return {
        "name": "test",
        "environments": {"cart": {"id": "CartPole-v1", "objects": {"cart": [0, 1], "pole": [2, 3]}}},
        "algorithms": {"a2c": algorithm},
        "evaluation": {"episodes": 2, "max_steps": 30},
        "studies": {"s": {"environments": "cart", "algorithms": "a2c", "seeds": seeds, "dataset": dataset}},
    }
