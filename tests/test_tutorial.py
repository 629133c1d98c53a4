"""The manual's code, run as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import torch
import xarray as xr
from nbclient import NotebookClient

import hprofile
from browsing import lines, opened
from hprofile.user_code import module_of

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def save_files(page, folder):
    """A block that starts with a file's name is that file."""
    for block in blocks(page, "python|yaml"):
        if name := re.match(r"# (\w+\.(?:py|yaml))\n", block):
            (folder / name[1]).write_text(block)


def run_commands(page, folder):
    script = 'python() { "$PYTHON" "$@"; }; hprofile() { python -m hprofile "$@"; }\n' + "".join(blocks(page, "sh"))
    environment = os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


def assert_names_the_shortcut(summary):
    text = " ".join(summary.split())
    assert "fair depends on sensors:" in text and "leaky depends on light:" in text
    step = re.search(
        r"Swapping light moves the policy of leaky most \(h = 0.\d+\), and it took that up at step (\d+)", text
    )
    assert 256 <= int(step[1]) <= 768 and "differ by more than chance" in text


def test_the_tutorial_finds_the_shortcut_and_its_report_opens_with_it(tmp_path, browser):
    save_files("tutorial.md", tmp_path)
    assert_names_the_shortcut(run_commands("tutorial.md", tmp_path))
    assert_names_the_shortcut(*blocks("tutorial.md", "text"))
    with opened(browser, tmp_path / "results/diagnosis/index.html") as page:
        assert_names_the_shortcut(page.inner_text(".summary"))
        assert (
            page.locator(".summary").bounding_box()["y"] < 200 and page.locator(".lead img").bounding_box()["y"] < 600
        )
        assert page.locator("[data-verdict=needed] td:first-child").all_inner_texts() == ["sensors", "light"]
        page.click(".bar:has-text('light')")
        fair, leaky = (values[-1] for _, values in lines(page, "groups-plot"))
        assert fair < 0.1 and leaky > 0.4
        for kind, start in {"PDF": b"%PDF", "CSV": b"agent,"}.items():
            with page.expect_download() as download:
                page.click(f".lead figcaption a:text('{kind}')")
            assert Path(download.value.path()).read_bytes().startswith(start)


def test_the_notebook_finds_it_too(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # tests run side by side
    notebook = nbformat.read(DOCS / "tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output["data"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    diagnosis, comparisons, figure, reliance, _ = shown
    assert_names_the_shortcut(diagnosis["text/plain"])
    assert "<img" in diagnosis["text/html"] and "<table" in comparisons["text/html"] and "image/png" in figure
    assert "not needed" in reliance["text/html"] and (tmp_path / "results/notebook/index.html").is_file()


def test_the_cleanrl_agent(tmp_path):
    save_files("own-agents.md", tmp_path)
    (tmp_path / "runs").mkdir()
    cleanrl = module_of(f"{tmp_path}/cleanrl_agent.py:load")
    for step in (512, 10_240):
        agent = cleanrl.Agent()
        torch.save(agent.state_dict(), tmp_path / f"runs/agent_{step}.pt")
    run_commands("own-agents.md", tmp_path)
    found = xr.load_dataset(tmp_path / "results/profile/trajectories.nc")
    data = hprofile.LabeledDataset.load(tmp_path / "results/profile/datasets/CartPole-v1.nc")
    loaded = cleanrl.load(tmp_path / "runs/agent_10240.pt")
    logits = agent.actor(torch.tensor(data.observations)).detach()
    np.testing.assert_allclose(loaded.outputs(data.observations), logits, atol=1e-6)
    assert found["step"].values.tolist() == [512, 10_240]
    np.testing.assert_allclose(found["h"][0, 0, -1], hprofile.profile(loaded, data)["h"], rtol=1e-5)


def test_an_analysis_a_method_a_game_and_a_network_from_outside_the_package(tmp_path):
    save_files("architecture.md", tmp_path)
    run_commands("architecture.md", tmp_path)
    study = tmp_path / "results/mine/first"
    assert pd.read_csv(study / "stats/weights.csv")["step"].tolist() == [0, 40]
    trajectories = xr.load_dataset(study / "trajectories.nc")
    assert trajectories["share"].shape == (1, 2, 2, 1) and (trajectories["share"] == 1).all()
    assert "The head&#39;s weights" in (study.parent / "index.html").read_text()
