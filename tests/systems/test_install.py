"""`make test-install`: the package in a new venv, far from the checkout. Each case downloads its dependencies."""

import os
import shutil
import sys

import pytest
import xarray as xr

from workflows import ROOT, run


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_a_study(source, tmp_path):
    clone, venv, project = tmp_path / "clone", tmp_path / "mon café/venv", tmp_path / "mon café/étude 1"
    run(tmp_path, "git", "clone", "--quiet", ROOT, clone)
    run(tmp_path, sys.executable, "-m", "venv", venv)
    alone = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | {"PATH": os.defpath}
    pip = venv / "bin/python", "-m", "pip"
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(tmp_path, *pip, "wheel", "--no-deps", clone)
        (package,) = tmp_path.glob("*.whl")
    run(
        tmp_path,
        *pip,
        "install",
        "--constraint",
        clone / "constraints.txt",
        package,
        env=os.environ | {"PYTHONPATH": ""},
    )
    shutil.rmtree(clone)

    project.mkdir()
    run(project, venv / "bin/hprofile", "init", env=alone)
    assert "core-hours" in run(project, venv / "bin/hprofile", "plan", env=alone)
    run(project, venv / "bin/hprofile", "run", "--profile", "laptop", env=alone)
    (trajectories,) = project.glob("results/*/*/trajectories.nc")
    assert xr.load_dataset(trajectories)["share"].notnull().all()
    assert "data:image/png" in (trajectories.parents[1] / "index.html").read_text()
    assert "Return" in run(
        project, venv / "bin/hprofile", "play", "shipped:amidar", "--video=a.gif", "--steps=3", env=alone
    )
    shutil.rmtree(venv)  # 6 GB
