"""Copy a finished config's small result files and final checkpoints into evidence/.

    python tools/keep.py results/minatar [--agents SEEDS]

The files are those that the papers' figures and the ledger read, with all of the tables.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from hprofile import shipped
from hprofile.storage.store import Run
from hprofile.storage.tensors import read_tensors, write_tensors

EVIDENCE = Path(__file__).resolve().parents[1] / "evidence"
RESULTS = (
    "trajectories.nc",
    "stats/*.csv",
    "screenshots/*.nc",
    "counterfactuals/**/*.nc",
    "checks/sensitivity/**/*.nc",
    "checks/neurons/**/*.nc",
)


def keep_results(results: Path) -> None:
    """Replace the config's folder under evidence/."""
    shutil.rmtree(EVIDENCE / results.name, ignore_errors=True)
    for path in (path for pattern in RESULTS for path in results.glob(f"*/{pattern}")):
        kept = EVIDENCE / results.name / path.relative_to(results)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kept)


def keep_agents(results: Path, seeds: int | None) -> None:
    """Write the last checkpoint of each trained agent in half precision. Its name says what sets its group apart."""
    manifests = sorted(results.glob("agents/*/*/seed_*/manifest.json"))
    environments, algorithms = ({path.parts[place] for path in manifests} for place in (-4, -3))
    for manifest in manifests:
        run, (environment, algorithm, seed) = Run.from_manifest(manifest), manifest.parts[-4:-1]
        if run.imported or (seeds is not None and int(seed.removeprefix("seed_")) >= seeds):
            continue
        name = "_".join([results.name, *[environment] * (len(environments) > 1), *[algorithm] * (len(algorithms) > 1)])
        arrays, header = read_tensors(run.checkpoint(run.steps[-1]), "checkpoint")
        halves = {key: array.astype(np.float16) for key, array in arrays.items()}
        content = {key: header[key] for key in ("step", "shape", "act", "network", "input_gain")}
        path = EVIDENCE / "agents" / f"{name}.{seed}{shipped.SUFFIX}"
        write_tensors(path, "checkpoint", header["settings"], halves, **content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("results", type=Path, help="the config's folder under results/")
    parser.add_argument("--agents", type=int, metavar="SEEDS", help="keep the agents of only so many seeds")
    arguments = parser.parse_args()
    keep_results(arguments.results)
    keep_agents(arguments.results, arguments.agents)
