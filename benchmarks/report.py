"""The report's size and time at the paper's scale, from made-up results. The argument is a folder to write in.

The shares and scores are noise. The maps are an untrained network's on real frames and the figures are drawn by
the real code, so that both compress as real ones do.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import hprofile
from common import setting
from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.pictures import picture
from hprofile.report import write_report
from hprofile.shares import shares
from hprofile.stats.results import Results
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import ResultFile
from hprofile.studies.loading import load_config

STEPS = np.arange(201) * 50_000
METHODS = ["lrp", "gradient", "smoothgrad", "perturbation", "jacobian"]
ATARI = {name.lower(): f"{name}NoFrameskip-v4" for name in ("Breakout", "Pong", "SpaceInvaders", "MsPacman")}
PONG = {name.lower(): f"hprofile/{name}Pong-v0" for name in ("Baseline", "Distractor", "Dual")}
ARM = {"buttons": "hprofile/ChoiceReaction-v0"}
ALGORITHMS = ["a2c", "ppo", "dqn", "qrdqn"]
DRAWN = ("trajectories", "profiles", "scores", "saliency")  # they stand in for the other kinds
rng = np.random.default_rng(0)


def paper_scale():
    def study(environments, algorithms, seeds, methods, by):
        tests = {name: {"test": name, "by": by, "permutations": 99} for name in ("anosim", "trajectory") if by}
        return {
            "environments": list(environments),
            "algorithms": algorithms,
            "seeds": seeds,
            "methods": methods,
            "dataset": {"algorithm": algorithms[0], "seeds": 1},
            "comparisons": {name: test | {"methods": "lrp"} for name, test in tests.items()},
            "checks": ["baselines", "background", "bootstrap", "randomization", "agreement", "maps", "neurons"],
        }

    length = {"steps": int(STEPS[-1]), "checkpoints": {"count": len(STEPS)}}
    return load_config(
        {
            "name": "synthetic",
            "environments": ATARI | PONG | ARM,
            "algorithms": dict.fromkeys(ALGORITHMS, length)
            | {"arm": length | {"type": "ppo", "network": "visuomotor"}},
            "studies": {
                "atari": study(ATARI, ALGORITHMS, 10, METHODS[:2], "algorithm"),
                "methods": study(ATARI, ALGORITHMS, 5, METHODS, "algorithm"),
                "pong": study(PONG, ["a2c"], 50, METHODS, None),
                "arm": study(ARM, ["arm"], 50, METHODS[:2], None),
            },
        }
    )


def trajectories(config, study):
    agents, groups = study.agents(), config.object_groups(study)
    has = np.array([[name in config.environments[a.environment].objects for name in groups] for a in agents])
    shape = len(agents), len(study.methods), len(STEPS)
    walk = rng.normal(size=(1, *shape[1:], len(groups))).cumsum(2) + 2 * rng.normal(size=(*shape, len(groups)))
    h = np.where(has[:, None, None], np.exp(0.1 * walk), np.nan)
    score = 400 * rng.random((len(agents), len(STEPS))).cumsum(1) / len(STEPS)
    by_object = {"h": h, "share": shares(h), "area": 0 * h + 1}
    by_method = {
        "background": 5 * rng.random(shape),
        "background_area": np.ones(shape),
        "samples_used": np.full(shape, 50),
    }
    by_agent = {
        "score": score,
        "score_error": 0 * score + 1,
        "cut_off": 0 * score,
        "profiled": score >= 0,
    }
    by_agent |= {metric: score / 400 for name in study.environments for metric in config.environments[name].metrics}
    variables = {name: (("agent", "method", "step", "object"), array) for name, array in by_object.items()}
    variables |= {name: (("agent", "method", "step"), array) for name, array in by_method.items()}
    variables |= {name: (("agent", "step"), array) for name, array in by_agent.items()}
    along = {key: [getattr(agent, key) for agent in agents] for key in ("environment", "algorithm", "seed")}
    along |= {"group": [study.group(agent) for agent in agents], "dataset": along["environment"]}
    coords = {"agent": list(map(str, agents)), "method": study.methods, "step": STEPS, "object": list(groups)}
    coords |= {key: ("agent", values) for key, values in along.items()} | {
        "object_group": ("object", [*groups.values()])
    }
    return with_header(xr.Dataset(variables, coords), "trajectories", {})


def write_previews(folder):
    agent, data = setting("Breakout")
    data = data.select(slice(2))
    pictures = np.array([[picture(image) for image in data.observations]] * len(STEPS))
    for method in METHODS:
        maps = np.abs(hprofile.explain(agent, data, method).values).sum(axis=1)
        maps = maps * rng.uniform(0.9, 1.1, (len(STEPS), *maps.shape)).astype(np.float32)
        dims = "step", "sample", "y", "x"
        previews = xr.Dataset({"saliency": (dims, maps), "picture": ((*dims, "channel"), pictures)}, {"step": STEPS})
        write_netcdf(with_header(previews, "previews", {}), folder / f"{method}.nc")


def write_study(folder, config, name):
    """Its description, config and files, as the workflow gives them."""
    study, study_config = config.studies[name], config.for_study(name)
    files = {"trajectories": [ResultFile(folder / name / "trajectories.nc")], "figures": []}
    files["previews"] = [ResultFile(folder / f"{m}.nc", agent, m) for agent in study.agents() for m in study.methods]
    write_netcdf(trajectories(config, study), files["trajectories"][0].path)
    for table in catalog.tables(study):
        if catalog.tables(study)[table].needs == ("trajectories",):
            files[f"{table}.csv"] = [ResultFile(folder / name / f"{table}.csv")]
            make_table(table, Results(study_config, files), files[f"{table}.csv"][0].path)
    for index, (figure, drawing) in enumerate(catalog.figures(config, study).items()):
        kind = drawing.kind if drawing.kind in DRAWN else DRAWN[index % len(DRAWN)]
        drawn = folder / f"{kind}.png"
        if not drawn.exists():
            first = files | {
                "previews": [
                    file
                    for file in files["previews"]
                    if file.agent.environment == study.environments[0] and not file.agent.seed
                ]
            }
            make_figure(
                kind, Results(study_config, first, study.environments[:1]), drawn, folder / "x.pdf", folder / "x.csv"
            )
        files["figures"].append(ResultFile(shutil.copy(drawn, folder / name / f"{figure}.png")))
    return "Made-up results.", study_config, files


def main(folder):
    config = paper_scale()
    write_previews(folder)
    studies = {name: write_study(folder, config, name) for name in config.studies}
    figures = [file.path for *_, files in studies.values() for file in files["figures"]]
    print(f"agents: {[len(study.agents()) for study in config.studies.values()]}, {len(STEPS)} checkpoints")
    print(f"{len(figures)} figures, {sum(Path(path).stat().st_size for path in figures) / 1e6:.1f} MB as PNG")
    start = time.process_time()
    write_report(config.name, "Made-up results, to measure the page.", studies, folder / "index.html")
    size = (folder / "index.html").stat().st_size
    print(f"index.html: {size / 1e6:.1f} MB, in {time.process_time() - start:.0f} s of CPU")
    assert size < 25e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
