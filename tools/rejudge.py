"""Judge again what a kept study's agents need, and replace its tables of reliance under evidence/.

    python tools/rejudge.py configs/minatar.yaml

Nothing is trained: the agents are the shipped or the imported ones, and their shares are the kept ones. A finished
agent stays under results/rejudged/, so the work can be interrupted.
"""

import argparse
import functools
from pathlib import Path

from hprofile import shipped
from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_table
from hprofile.analyses.reliance import ANALYSIS
from hprofile.analyses.subject import Subject, run_measurement
from hprofile.config.reading import read_config
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.layout import Layout
from hprofile.parallel import using_cores
from hprofile.policies.agent import Agent
from hprofile.policies.loading import load_agent
from hprofile.policies.runs import LiveRun
from hprofile.rollout.resume import keeping_episodes
from hprofile.stats.results import Results
from hprofile.storage.netcdf import write_netcdf
from hprofile.storage.store import Run
from hprofile.studies.loading import load_config


def _shipped(name: str, step: int) -> Agent:
    return load_agent(name)


def run_of(config: Config, agent: AgentName) -> Run:
    """Return an imported agent's checkpoints, or a trained one's last, under the name that keep.py has given it."""
    settings = config.origin(agent).plain()
    if agent.algorithm in config.imported:
        return Run(Path(), config.steps(agent), settings)
    parts = [agent.environment] * (len(config.environments) > 1) + [agent.algorithm] * (len(config.algorithms) > 1)
    name = f"{shipped.PREFIX}{'_'.join([config.name, *parts])}/seed_{agent.seed}"
    environment = config.environments[agent.environment]
    return LiveRun(Path(), config.steps(agent)[-1:], settings, environment, functools.partial(_shipped, name))


def main(path: Path, only: str) -> None:
    """Measure the agents of the config's one study, and write its tables."""
    config = load_config(read_config(path))
    ((name, study),) = config.studies.items()
    kept = Layout(config, f"evidence/{config.name}")
    measured = Layout(config, f"results/rejudged/{config.name}").files(name, ["reliance"])
    for file in measured["reliance"]:
        if only in str(file.agent) and not Path(file.path).exists():
            options = ANALYSIS.measurement.jobs(config, study, file.agent)[file.part]
            subject = Subject(str(file.agent), run_of(config, file.agent))
            with keeping_episodes(Path(f"{file.path}.episodes")):
                write_netcdf(run_measurement(ANALYSIS.measurement, subject, options), file.path)
            print(f"Judged {file.agent}.", flush=True)
    if not only:
        results = Results(config.for_study(name), measured | kept.files(name, ["trajectories"]))
        for table in set(ANALYSIS.tables) & set(catalog.tables(study)):
            make_table(table, results, kept.path("table", study=name, table=table))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("config", type=Path)
    parser.add_argument("--only", default="", help="measure the agents whose names contain this, and write no tables")
    parser.add_argument("--cores", type=int, help="default: all")
    arguments = parser.parse_args()
    with using_cores(arguments.cores):
        main(arguments.config, arguments.only)
