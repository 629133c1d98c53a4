"""The paper config's DAG; and the analysis of its largest study from made-up files, at its scale and ten times that.

Each job runs in a process of its own, as in the workflow. Times are CPU seconds without the imports.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure, make_table
from hprofile.config.reading import read_config
from hprofile.layout import Layout
from hprofile.shares import shares
from hprofile.stats.results import Results
from hprofile.stats.trajectories import merge
from hprofile.storage.netcdf import with_header, write_netcdf
from hprofile.storage.records import paths_in
from hprofile.studies.loading import load_config
from hprofile.workflow.jobs import Job
from hprofile.workflow.resources import request

ROOT, STUDY = Path(__file__).parents[1], "atari"


def write_inputs(layout):
    """What the profile and score jobs would leave."""
    config, rng = layout.config, np.random.default_rng(0)
    study = config.studies[STUDY]
    for agent in study.agents():
        steps, objects = config.steps(agent), list(config.environments[agent.environment].objects)
        made = {"training": config.origin(agent).plain(), "evaluation": config.evaluation.plain()}
        games = rng.random((len(steps[::2]), config.evaluation.episodes)).cumsum(0)
        scores = xr.Dataset({"score": (("step", "episode"), games)}, {"step": steps[::2]})
        write_netcdf(
            with_header(scores.assign(cut_off=scores["score"] < 0), "scores", made), layout.path("scores", agent)
        )
        for method in study.methods:
            sample_h = rng.random((len(steps), study.dataset.samples, len(objects)), np.float32)
            h = sample_h.mean(axis=1)
            variables = {
                key: (("step", "object"), value) for key, value in {"h": h, "share": shares(h), "area": h}.items()
            }
            variables |= dict.fromkeys(
                ["background", "background_area", "total", "samples_used"], ("step", 9 * h[:, 0])
            )
            profiles = xr.Dataset(variables | {"sample_h": (("step", "sample", "object"), sample_h)})
            profiles = with_header(
                profiles.assign_coords(step=steps, object=objects),
                "profiles",
                made | {"method": config.method(method).plain()},
            )
            write_netcdf(profiles, layout.path("profiles", agent, study=STUDY, method=method))


def merged(config, profiles, scores, path):
    write_netcdf(merge(load_config(config), profiles, scores), path)


def work(layout):
    """The jobs that read nothing but those files, and each other's."""
    config, study_config = layout.config, layout.config.for_study(STUDY)
    inputs = (paths_in(layout.files(STUDY, [kind])) for kind in ("profiles", "scores"))
    yield "merging", merged, (study_config, *inputs, layout.path("trajectories", study=STUDY))
    there = {"trajectories", "profiles"}
    for name, table in catalog.tables(config.studies[STUDY]).items():
        if there >= set(needs := table.needs):
            results = Results(study_config, layout.files(STUDY, needs))
            yield "statistics", make_table, (name, results, layout.path("table", study=STUDY, table=name))
            there.add(f"{name}.csv")
    for name, drawing in catalog.figures(config, config.studies[STUDY]).items():
        if there >= set(needs := drawing.figure.needs) and drawing.subtitle in ("", "space_invaders"):
            results = Results(study_config, layout.files(STUDY, needs, drawing.environments), drawing.environments)
            paths = (f"{layout.folder}/{name}.{kind}" for kind in ("png", "pdf", "csv"))
            yield "figures", make_figure, (drawing.kind, results, *paths)


def measured(function, arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def analysis(factor, folder):
    values = read_config(ROOT / "configs/paper.yaml")
    values["studies"][STUDY]["seeds"] *= factor
    layout, found = Layout(load_config(values), folder), {}
    write_inputs(layout)
    for stage, function, arguments in work(layout):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            seconds, gigabytes = pool.apply(measured, (function, arguments))
        print(
            f"  {stage}, {arguments[0] if stage != 'merging' else 'all'}: {seconds:.1f} s, {gigabytes:.2f} GB",
            flush=True,
        )
        assert gigabytes < min(4, request(layout.config, Job("figures", STUDY)).mem_mb / 1000)
        before = found.get(stage, (0, 0))
        found[stage] = before[0] + seconds, max(before[1], gigabytes)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start, files = (
            time.perf_counter(),
            ["--snakefile", ROOT / "Snakefile", "--configfile", ROOT / "configs/paper.yaml"],
        )
        subprocess.run([sys.executable, "-m", "snakemake", "-n", *files], cwd=folder, capture_output=True, check=True)
        print(f"a dry run of the paper's config: {time.perf_counter() - start:.0f} s", flush=True)
        small, large = (analysis(factor, f"{folder}/{factor}") for factor in (1, 10))
    for stage, (seconds, gigabytes) in small.items():
        more, most = large[stage]
        print(f"{stage}: {seconds:.0f} s, {gigabytes:.1f} GB; then {more:.0f} s ({more / seconds:.1f}×), {most:.1f} GB")
