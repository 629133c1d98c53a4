"""Where a config's files go, and which of them a study's tables, figures and report read."""

import functools
from collections.abc import Iterable, Sequence

from hprofile.analyses import catalog
from hprofile.config.root import Config
from hprofile.config.study import AgentName
from hprofile.storage.records import ResultFile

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


class Layout:
    """The paths of a config's results under `folder`. `flat` leaves out the folder of a config's only study."""

    def __init__(self, config: Config, folder: str, flat: bool = False) -> None:
        self.config = config
        self.folder = folder
        self._paths = {kind: path.removeprefix("{study}/") for kind, path in PATHS.items()} if flat else PATHS
        self._listed = functools.cache(self._of_kind)  # every table and figure asks for the same long lists

    def pattern(self, kind: str) -> str:
        """Return the path of a kind of file, with its wildcards in braces."""
        return f"{self.folder}/{self._paths[kind]}"

    def path(self, kind: str, agent: AgentName | None = None, **wildcards: object) -> str:
        """Return the path of one file. `agent` fills in the environment, the algorithm and the seed."""
        return f"{self.folder}/{self._paths[kind].format(**(agent._asdict() if agent else {}), **wildcards)}"

    def measurement_path(self, study: str, name: str, agent: AgentName, part: str) -> str:
        """Return the path that one job of a measurement writes."""
        return self.path("experiment" if part else "check", agent, study=study, check=name, experiment=name, part=part)

    def files(self, study: str, kinds: Iterable[str], environments: Sequence[str] = ()) -> dict[str, list[ResultFile]]:
        """List the study's files of these kinds, for some of its environments or for all.

        A kind is `trajectories`, `scores`, `profiles`, `previews`, `maps`, `screenshots`, `datasets`, `figures`,
        a table's name with `.csv`, or a measurement's name.
        """
        shown = tuple(environments or self.config.studies[study].environments)
        return {kind: self._listed(study, kind, shown) for kind in kinds}

    def report_files(self, study: str) -> dict[str, list[ResultFile]]:
        """List the files that the study's section of the report is made from."""
        tables = [f"{name}.csv" for name in catalog.tables(self.config.studies[study])]
        examples = ["reliance"] * ("reliance.csv" in tables)
        return self.files(study, ["trajectories", "datasets", "previews", "figures", *tables, *examples])

    def _of_kind(self, name: str, kind: str, environments: tuple[str, ...]) -> list[ResultFile]:
        config = self.config
        study = config.studies[name]
        path = functools.partial(self.path, study=name)
        agents = study.agents(list(environments))
        match kind:
            case "trajectories":
                return [ResultFile(path(kind))]
            case "scores":
                return [
                    ResultFile(path(kind, agent), agent) for agent in agents if config.scored(study, agent.environment)
                ]
            case "profiles" | "previews" | "maps":
                chosen = study.first_agents(list(environments)) if kind == "maps" else agents
                return [
                    ResultFile(path(kind, agent, method=method), agent, method)
                    for agent in chosen
                    for method in study.methods
                ]
            case "screenshots":
                return [ResultFile(path("screenshot", environment=key), environment=key) for key in environments]
            case "datasets":
                datasets = dict.fromkeys(config.dataset_of(study, key) for key in environments)
                return [
                    ResultFile(path("dataset", purpose=kind, dataset=dataset), dataset=dataset) for dataset in datasets
                ]
            case "figures":
                return [ResultFile(path("figure", figure=figure)) for figure in catalog.figures(config, study)]
        if kind.endswith(".csv"):
            return [ResultFile(path("table", table=kind.removesuffix(".csv")))]
        measurement = catalog.measurements(study)[kind]
        return [
            ResultFile(self.measurement_path(name, kind, agent, part), agent, part=part)
            for agent in agents
            for part in measurement.jobs(config, study, agent)
        ]
