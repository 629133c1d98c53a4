"""`make test-slurm`: profiles/slurm against a real Slurm, which one_node_slurm.sh starts."""

import json
import subprocess
import time

import pandas as pd

from workflows import cart, command, copy_workflow, run

NO_ACCOUNTING = "--slurm-status-command", "squeue", "--slurm-no-account"
IMPATIENT = "--slurm-init-seconds-before-status-checks", "3", "--seconds-between-status-checks", "3"


def queue(folder):
    fields = {"id": "%i", "rule": "%k", "memory": "%m", "minutes": "%l", "state": "%T"}
    lines = run(folder, "squeue", "--noheader", "--states=all", "--format", "|".join(fields.values())).splitlines()
    return pd.DataFrame([line.split("|") for line in lines], columns=list(fields)).sort_values("id", key=pd.to_numeric)


def test_a_study_with_a_training_job_that_is_killed(tmp_path):
    folder, config = copy_workflow(tmp_path), cart(steps=60_000, checkpoints={"count": 31})
    arguments = command(folder, config, "--profile", "profiles/slurm", *NO_ACCOUNTING, *IMPATIENT)
    with subprocess.Popen(arguments, cwd=folder) as snakemake:
        while not list(folder.glob("results/test/store/*/resume.safetensors")) and snakemake.poll() is None:
            time.sleep(0.1)
        run(folder, "scancel", "--signal=TERM", "--full", queue(folder)["id"].iloc[0])
    assert snakemake.returncode == 0 and (folder / "results/test/index.html").exists()
    assert json.loads((folder / "results/test/agents/cart/a2c/seed_0/manifest.json").read_text())["resumed_at"]

    submitted = queue(folder)
    training = submitted[submitted["rule"].str.startswith("rule_train")]
    assert training["memory"].tolist() == ["1521M", "3042M"] and training["minutes"].tolist() == ["20:00", "40:00"]
    figures = len(list(folder.glob("results/test/s/figures/*.png")))
    assert submitted["rule"].str.contains("figures").sum() == 1 < figures
