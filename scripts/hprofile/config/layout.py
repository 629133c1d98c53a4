"""Where a config's files go, and which of them a study's tables, figures and report read."""

from collections.abc import Iterable, Sequence
from typing import Any

from hprofile.config import catalog
from hprofile.config.study import AgentName
from hprofile.config.workflow import Config

AGENT = "{environment}/{algorithm}/seed_{seed}"
PATHS = {
    "manifest": f"agents/{AGENT}/manifest.json",
    "scores": f"agents/{AGENT}/scores.nc",
    "thinned": f"agents/{AGENT}/thinned.json",
    "dataset": "{study}/{purpose}/{dataset}.nc",
    "screenshot": "{study}/screenshots/{environment}.nc",
    **{kind: f"{{study}}/{kind}/{AGENT}/{{method}}.nc" for kind in ("profiles", "maps", "previews")},
    "check": f"{{study}}/checks/{{check}}/{AGENT}.nc",
    "experiment": f"{{study}}/{{experiment}}/{AGENT}/{{part}}.nc",
    "trajectories": "{study}/trajectories.nc",
    "table": "{study}/stats/{table}.csv",
    "figure": "{study}/figures/{figure}.png",
    "ledger": "replication/ledger.csv",
    "index": "index.html",
}

# (path, environment, algorithm, seed, method, part), or the start of that: see `stats.results.File`.
Files = dict[str, list[tuple[Any, ...]]]


class Layout:
    """`flat` leaves out the folder of a config's only study."""

    def __init__(self, config: Config, folder: str, flat: bool = False) -> None:
        self.config, self.folder = config, folder
        self._paths = {kind: path.removeprefix("{study}/") for kind, path in PATHS.items()} if flat else PATHS
        self._listed: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}

    def pattern(self, kind: str) -> str:
        return f"{self.folder}/{self._paths[kind]}"

    def path(self, kind: str, agent: AgentName | None = None, **wildcards: Any) -> str:
        return f"{self.folder}/{self._paths[kind].format(**(agent._asdict() if agent else {}), **wildcards)}"

    def files(self, study: str, kinds: Iterable[str], environments: Sequence[str] = ()) -> Files:
        """The study's files of these kinds, for some of its environments or for all."""
        shown = tuple(environments or self.config.studies[study].environments)
        for kind in (kinds := list(kinds)):
            if (study, kind, shown) not in self._listed:
                self._listed[study, kind, shown] = self._of_kind(study, kind, list(shown))
        return {kind: self._listed[study, kind, shown] for kind in kinds}

    def report_files(self, study: str) -> Files:
        tables = [f"{name}.csv" for name in catalog.tables(self.config.studies[study])]
        return self.files(study, ["trajectories", "datasets", "previews", "figures", *tables])

    def _of_kind(self, name: str, kind: str, environments: list[str]) -> list[tuple[Any, ...]]:
        config, study = self.config, self.config.studies[name]
        agents = study.agents(environments)

        def per_agent(output: str, agents: list[AgentName], methods: Sequence[str] = ("",)) -> list[tuple[Any, ...]]:
            return [
                (self.path(output, agent, study=name, method=method, check=kind), *agent, method)
                for agent in agents
                for method in methods
            ]

        if kind.endswith(".csv"):
            return [(self.path("table", study=name, table=kind.removesuffix(".csv")),)]
        if kind in catalog.MEASUREMENTS:
            seeds = getattr(study.checks, kind).seeds
            return per_agent("check", study.agents(environments, seeds) if seeds else study.first_agents(environments))
        if kind in catalog.EXPERIMENTS:
            return [
                (self.path("experiment", agent, study=name, experiment=kind, part=part), *agent, "", part)
                for agent in agents
                for part in catalog.EXPERIMENTS[kind].jobs(config, study, agent)
            ]
        match kind:
            case "trajectories":
                return [(self.path(kind, study=name),)]
            case "scores":
                return per_agent(kind, [agent for agent in agents if config.scored(study, agent.environment)])
            case "profiles" | "previews":
                return per_agent(kind, agents, study.methods)
            case "maps":
                return per_agent(kind, study.first_agents(environments), study.methods)
            case "screenshots":
                return [(self.path("screenshot", study=name, environment=each), each) for each in environments]
            case "datasets":
                names = dict.fromkeys(config.dataset_of(study, each) for each in environments)
                return [(self.path("dataset", study=name, purpose=kind, dataset=each), each) for each in names]
            case "figures":
                return [(self.path("figure", study=name, figure=each),) for each in catalog.figures(config, study)]
        raise ValueError(f"no files of kind {kind!r}")


def paths_in(files: Files) -> list[str]:
    return [file[0] for listed in files.values() for file in listed]
