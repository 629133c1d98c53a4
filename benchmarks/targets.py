"""What each of the papers' figures costs at paper scale: `hprofile plan`'s estimate for the jobs of its dry run."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from hprofile.commands.plan import estimate, hours
from hprofile.config.reading import read_config
from hprofile.layout import Layout
from hprofile.papers.replication import papers
from hprofile.studies.loading import load_config
from hprofile.workflow.jobs import jobs

ROOT = Path(__file__).parents[1]
config = load_config(read_config(ROOT / "configs/paper.yaml"))
work = jobs(Layout(config, "results/paper"))
costs = estimate(config, list(work)).assign(output=list(work.values()))
for target in [*papers.targets(), "ledger", "all"]:
    files = ["--snakefile", ROOT / "Snakefile", "--configfile", ROOT / "configs/paper.yaml"]
    with tempfile.TemporaryDirectory() as folder:
        planned = subprocess.check_output(
            [sys.executable, "-m", "snakemake", target, "-n", *files], cwd=folder, text=True
        )
    needed = costs[costs["output"].isin(re.findall(r"^    output: ([^,\n]+)", planned, re.MULTILINE))]
    agents, size = (needed["rule"] == "train").sum(), needed["size"].sum() / 1e9
    print(f"| `{target}` | {agents} | {hours(needed['least'].sum(), needed['most'].sum())} | {size:,.0f} |", flush=True)
