import doctest
import inspect
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement

import hprofile
from hprofile.progress import progress
from workflows import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def names_in(requirements):
    return {Requirement(text).name.lower() for text in requirements}


def imported_by(code):
    script = f"import sys\n{code}\nprint(*{{name.partition('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_config_loads_with_nothing_but_snakemakes_own_dependencies():
    hide = "sys.modules.update(gymnasium=None, numpy=None)"
    modules = imported_by(
        f"{hide}\nimport hprofile.studies.loading, hprofile.workflow.resources, hprofile.storage.thinning"
    )
    assert not modules & {"torch", "xarray", "pandas", "cv2"}


def test_gymnasium_finds_the_games_in_either_order_of_import_and_without_torch():
    make = "gymnasium.make('hprofile:hprofile/DualPong-v0').reset()"
    for first in ("hprofile", "gymnasium"):
        assert "torch" not in imported_by(f"import {first}, gymnasium\n{make}")


def test_conda_envs_have_the_pinned_versions():
    pins = {line.lower() for line in (ROOT / "constraints.txt").read_text().split()}
    envs = {path.stem: yaml.safe_load(path.read_text()) for path in (ROOT / "envs").glob("*.yaml")}
    pinned = {name: {pin.lower() for pin in env["dependencies"][-1]["pip"]} for name, env in envs.items()}
    assert set.union(*pinned.values()) <= pins
    assert all(env["channels"] == ["conda-forge", "nodefaults"] for env in envs.values())

    names = {env: names_in(packages) for env, packages in pinned.items()}
    everywhere = names["agents"] | names["analysis"] | names["snakemake"]
    assert everywhere - {"torchvision"} == names_in(PROJECT["dependencies"]) - {"pygame-ce"}
    assert names["arm"] == names["agents"] | names_in(PROJECT["optional-dependencies"]["arm"])
    assert "torch" not in names["analysis"]


def test_every_dependency_is_pinned():
    pins = dict(line.lower().split("==") for line in (ROOT / "constraints.txt").read_text().split() if "==" in line)
    for wanted in map(Requirement, sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"])):
        assert pins[wanted.name.lower()] in wanted.specifier


def test_a_log_gets_whole_lines_whose_estimate_is_from_this_attempt_alone(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)
    with progress(description="a2c", unit="steps", total=10_144, initial=4000) as bar:
        for clock.now, steps in ((10, 100), (64, 1948)):
            bar.update(steps)
    assert capsys.readouterr().err == "a2c: 6,048 of 10,144 steps, about 02:08 left\n"


@pytest.mark.parametrize("name", [name for name in hprofile.__all__ if name != "__version__"])
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(hprofile, name)), {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert attempted and not failed
