"""Real Snakemake runs, on a copy of the workflow."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hprofile
import toys
from hprofile.analyses import catalog
from hprofile.storage.store import Run
from hprofile.studies.loading import load_config
from workflows import copy_workflow, jobs, snakemake, stored


def small():
    return toys.config(description="<script>alert(1)</script> {seed} & co", primary="reward")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = copy_workflow(tmp_path_factory.mktemp("a workflow"))
    snakemake(folder, small())
    return folder


def test_the_trajectories_are_what_the_library_gives_for_each_checkpoint(finished):
    results = finished / "results/test"
    data, dataset = (
        xr.load_dataset(results / "pong/trajectories.nc"),
        hprofile.LabeledDataset.load(results / "pong/datasets/v1+v2.nc"),
    )
    assert dict(data["h"].sizes) == {"agent": 4, "method": 1, "step": 3, "object": 6}
    assert (
        data.attrs["format_version"] == 1 and "hprofile" in data.attrs["versions"] and "a2c" in data.attrs["settings"]
    )
    assert {source[:2] for source in dataset.settings["sources"]} == {"v1", "v2"}
    for name in data["agent"].values:
        run = Run.from_manifest(results / "agents" / name / "manifest.json")
        for step in run.steps:
            expected = hprofile.profile(hprofile.load_agent(run.checkpoint(step)), dataset)
            np.testing.assert_allclose(data["h"].sel(agent=name, step=step)[0], expected["h"], rtol=1e-5)
    maps = xr.load_dataset(results / "pong/maps" / name / "lrp.nc")["saliency"].isel(step=-1)
    assert maps.values[dataset.labels == 1].sum() / 6 == pytest.approx(expected["h"][0].item(), rel=1e-4)
    places = xr.load_dataset(results / "pong/previews" / name / "lrp.nc")["place"].isel(step=-1, sample=0)
    for label, place in enumerate(places.values, 1):
        y, x = (place * dataset.labels.shape[2:]).round().astype(int)
        assert label in dataset.labels[0, :, y, x]


def test_tables_figures_and_report(finished):
    results, config = finished / "results/test", load_config(small())
    assert [path.name for path in (finished / "results").iterdir()] == ["test"]  # nothing of the demo
    assert pd.read_csv(results / "pong/stats/anosim.csv")["role"].tolist() == ["primary", "control"]
    figures = catalog.figures(config, config.studies["pong"])
    for name in figures:
        assert (results / f"pong/figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(results / f"pong/figures/{name}.csv"))
    page = (results / "index.html").read_text()
    assert page.count('<img src="data:image/png') == len(figures)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {seed} &amp; co" in page
    assert "cannot reach 0.05" in page and "did not clearly beat their untrained return" in page


def test_snakemakes_report_has_each_figure_under_its_own_caption(finished):
    snakemake(finished, small(), "--report", "report.html")
    page = (finished / "report.html").read_text()
    config = load_config(small())
    for drawing in catalog.figures(config, config.studies["pong"]).values():
        assert json.dumps(f"<strong>{drawing.figure.title}.</strong>")[1:-1] in page


def test_a_table_needs_no_measurement_that_it_does_not_read(tmp_path):
    folder = copy_workflow(tmp_path)
    config = toys.config(ball_test={}, checks=["payoff"])
    assert jobs(snakemake(folder, config, "results/test/pong/stats/payoff.csv", "-n")) == {"tables": 1}
    assert "experiment" not in jobs(snakemake(folder, config, "results/test/pong/stats/anosim.csv", "-n"))
    assert "experiment" in jobs(snakemake(folder, config, "results/test/pong/stats/ball_test.csv", "-n"))


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in snakemake(finished, small())


def test_a_new_seed_trains_and_profiles_only_that_seed(finished):
    config = small()
    config["studies"]["pong"]["seeds"] = 3
    planned = jobs(snakemake(finished, config, "-n"))
    assert (planned["train"], planned["score"], planned["profile"], planned["collect"]) == (2, 2, 2, 0)


def test_a_saliency_setting_redoes_only_what_follows_from_it(finished):
    planned = jobs(snakemake(finished, small() | {"methods": {"lrp": {"q": 0.5}}, "device": "cpu"}, "-n"))
    assert (planned["train"], planned["score"], planned["profile"], planned["collect"]) == (0, 0, 4, 0)


def test_studies_share_their_agents(finished):
    config = small()
    config["studies"]["other"] = config["studies"]["pong"] | {"methods": "gradient"}
    planned = jobs(snakemake(finished, config, "-n"))
    assert (planned["train"], planned["score"], planned["profile"], planned["trajectories"]) == (0, 0, 4, 1)


def test_a_rerun_of_the_train_rule_finds_the_store(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "moved")
    before, target = stored(folder), "results/test/agents/v1/a2c/seed_0/manifest.json"
    assert "already trained" in snakemake(folder, small(), target, "--force")
    assert len(before) == 16 and stored(folder) == before


def test_a_bad_config_stops_before_any_job(tmp_path):
    output = snakemake(copy_workflow(tmp_path), toys.config(metods="lrp"), succeeds=False)
    assert "studies.pong: unknown key 'metods'. Did you mean 'methods'?" in output
    assert "Traceback" not in output and not (tmp_path / "results").exists()
