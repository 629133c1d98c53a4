"""As a part of another workflow, in a folder with spaces and accents."""

import os
import sys

import xarray as xr
import yaml

from workflows import cart, copy_workflow, run

SNAKEFILE = """
configfile: "mine.yaml"

module attention:
    snakefile: "../où est hprofile/Snakefile"
    config: config["attention"]
    prefix: "inner"

use rule * from attention as attention_*

onstart:
    attention.onstart()

rule mine:
    default_target: True
    input: rules.attention_all.input
"""


def test_as_a_module_with_a_prefix(tmp_path):
    copy_workflow(tmp_path / "où est hprofile")
    folder = tmp_path / "mon étude (2)"
    folder.mkdir()
    (folder / "Snakefile").write_text(SNAKEFILE)
    config = {"attention": cart() | {"keep_checkpoints": 0}, "other": 1}
    (folder / "mine.yaml").write_text("\ufeff" + yaml.safe_dump(config), newline="\r\n")
    snakemake = sys.executable, "-m", "snakemake", "--cores", "2"
    run(folder, *snakemake)
    results = folder / "inner/results/test"
    assert xr.load_dataset(results / "s/trajectories.nc")["share"].notnull().all()
    assert "data:image/png" in (results / "index.html").read_text() and not (folder / "results").exists()
    assert "Nothing to be done" in run(folder, *snakemake)

    os.utime(tmp_path / "où est hprofile/scripts/merge.py")
    assert "Add `--rerun-triggers mtime`" in run(folder, *snakemake, succeeds=False)
    assert "Nothing to be done" in run(folder, *snakemake, "--rerun-triggers", "mtime")
    assert "thinned or deleted" in run(folder, *snakemake, "--forcerun", "attention_profile", succeeds=False)
