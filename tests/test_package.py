import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from hprofile.progress import Progress

ROOT = Path(__file__).parents[1]


def imported_by(code):
    script = f"import sys\n{code}\nprint(*{{name.partition('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_config_loads_with_nothing_but_snakemakes_own_dependencies():
    hide = "sys.modules.update(gymnasium=None, numpy=None)"
    modules = imported_by(f"{hide}\nimport hprofile.config.loading, hprofile.config.catalog, hprofile.jobs")
    assert not modules & {"torch", "xarray", "pandas", "cv2"}


def test_gymnasium_finds_the_games_in_either_order_of_import_and_without_torch():
    make = "gymnasium.make('hprofile:hprofile/DualPong-v0').reset()"
    for first in ("hprofile", "gymnasium"):
        assert "torch" not in imported_by(f"import {first}, gymnasium\n{make}")


def test_conda_envs_have_the_pinned_versions():
    pins = {line.lower() for line in (ROOT / "constraints.txt").read_text().split()}
    for path in (ROOT / "envs").glob("*.yaml"):
        assert {pin.lower() for pin in yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]} <= pins


def test_every_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {
        re.split("[<>=]", name)[0].lower() for name in project["dependencies"] + project["optional-dependencies"]["dev"]
    }
    assert wanted <= {line.partition("==")[0].lower() for line in (ROOT / "constraints.txt").read_text().split()}


def test_progress_estimates_from_this_attempt_alone(monkeypatch, capsys):
    clock = iter([0, 10, 60])
    monkeypatch.setattr("hprofile.progress.time.monotonic", lambda: next(clock, 60))
    progress = Progress("a2c", 10_000, "steps", done=4000)
    progress.update(4100)
    progress.update(6000)
    assert capsys.readouterr().err == "a2c: 6,000 of 10,000 steps, about 0:02:00 left\n"
