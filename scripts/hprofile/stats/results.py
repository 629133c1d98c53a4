"""A study's result files, as its tables and figures read them."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from hprofile.config.base import validate
from hprofile.config.methods import Method
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.storage.files import FORMAT_VERSION, PathLike, atomic, check_header, reading
from hprofile.storage.netcdf import read_netcdf
from hprofile.storage.records import Files

AGENT_COLUMNS = ["agent", "environment", "algorithm", "seed", "group"]
_NAME_COLUMNS = (
    "agent environment algorithm group method other object within groups comparison condition hypothesis intervention"
    " saliency_method published"
)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # a name's own apostrophes are kept by adding one more


class Results:
    """A study's settings and files. `config` holds the one study, and the last four arguments narrow it."""

    def __init__(
        self,
        config: Mapping[str, Any],
        files: Files,
        environments: Sequence[str] = (),
        methods: Sequence[str] = (),
        hypothesis: str | None = None,
        agents: Sequence[str] = (),
    ) -> None:
        self.config = validate(Config, config)
        self.study: Study = next(iter(self.config.studies.values()))
        self.methods: dict[str, Method] = {name: self.config.method(name) for name in methods or self.study.methods}
        self.first_method, self.hypothesis = next(iter(self.methods)), hypothesis
        self.environments = list(environments or self.study.environments)
        self._agents = list(agents) or [str(agent) for agent in self.study.agents(self.environments)]
        self._read_table = functools.cache(read_table)
        self.files = {kind: list(listed) for kind, listed in files.items()}

    def objects(self, environments: Sequence[str] = ()) -> list[str]:
        """List the objects of some environments, or of all that are shown.

        A game whose objects are all among another's leaves their order to that one, so B2 follows B1.
        """
        listed = [self.config.environments[name].objects for name in environments or self.environments]
        fullest = (objects for objects in listed if not any(set(objects) < set(other) for other in listed))
        return list(dict.fromkeys(name for objects in fullest for name in objects))

    @functools.cached_property
    def trajectories(self) -> xr.Dataset:
        """The trajectories of the agents and methods that are shown."""
        stored = read_netcdf(self.files["trajectories"][0].path, "trajectories")
        chosen = {"object": self.objects(), "method": list(self.methods)}
        return stored.isel(agent=stored["agent"].isin(self._agents)).sel(chosen)

    def each_group(self) -> dict[str, xr.Dataset]:
        """Give each group's trajectories, with the objects of its own environment."""
        data, found = self.trajectories, {}
        for group in dict.fromkeys(data["group"].values.tolist()):
            agents = data.isel(agent=data["group"].values == group)
            found[group] = agents.sel(object=self.objects([agents["environment"].values[0]]))
        return found

    def metrics(self, data: xr.Dataset) -> list[str]:
        """Name those of the score and the tasks' own metrics that these agents have."""
        own = (name for game in data["environment"].values for name in self.config.environments[game].metrics)
        return [name for name in dict.fromkeys(["score", *own]) if data[name].notnull().any()]

    def table(self, name: str) -> pd.DataFrame:
        """Read one of the study's tables, with the rows of what is shown."""
        table = self._read_table(self.files[f"{name}.csv"][0].path).copy()
        if self.hypothesis and "hypothesis" in table:
            table = table[table["hypothesis"] == self.hypothesis]
        if "environment" not in table:  # a group test, whose rows are those of the study's contrasts
            return table
        if "method" in table and list(self.methods) != self.study.methods:
            table = table[table["method"].isin(list(self.methods))]
        return table[table["environment"].isin(self.environments)]

    def per_agent(self, kind: str, method: str = "", part: str = "") -> Iterator[tuple[dict[str, Any], xr.Dataset]]:
        """Yield the files of one kind one at a time, each after the columns that identify it in a table."""
        for file in self.files[kind]:
            if (agent := file.agent) and method in ("", file.method) and part in ("", file.part):
                columns = {"agent": str(agent), **agent._asdict(), "group": self.study.group(agent)}
                yield columns | ({"method": file.method} if file.method else {}), read_netcdf(file.path, kind)


def tidy(data: xr.Dataset, *variables: str) -> pd.DataFrame:
    """Turn variables of the trajectories into one row for each cell in which the first exists."""
    table = data[list(variables)].to_dataframe().reset_index().dropna(subset=variables[0])
    return table[[*AGENT_COLUMNS, *(key for key in ("method", "step", "object") if key in table), *variables]]


def last_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of each agent's last step."""
    return table[table["step"] == table.groupby("agent")["step"].transform("max")]


def note(sentences: Mapping[str, Any]) -> str:
    """Join the sentences that apply into a row's note."""
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV file. Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    with atomic(path) as temporary:
        marked = _with_text(table, lambda text: f"'{text}" if _FORMULA.match(text) else text)
        marked.assign(format_version=FORMAT_VERSION).to_csv(temporary, index=False)


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a table with its names as they were before it was written. One such as `NA` or `007` stays text."""
    with reading(path, "table", KeyError):
        names = dict.fromkeys(_NAME_COLUMNS.split(), str)
        table = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])
        versions = table.pop("format_version").astype(int)  # it is each row's last cell, so a cut row lacks it
    for version in versions.unique():
        check_header({"format": "table", "format_version": version}, "table", path)
    return _with_text(table, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text)


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Apply a change to each piece of text in a table's cells and header."""

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, str) else value

    def changed_column(column: pd.Series) -> pd.Series:
        needs_it = column.dtype.kind == "O" and any(changed(value) is not value for value in column.unique())
        return column.map(changed) if needs_it else column

    columns = [changed_column(column) for _, column in table.reset_index(drop=True).items()]
    return pd.concat(columns, axis=1).rename(columns=changed) if columns else table


def with_agent_columns(tables: list[tuple[dict[str, object], pd.DataFrame]]) -> pd.DataFrame:
    """Join several agents' tables, each with the columns that name its agent in front."""
    return pd.concat([rows.assign(**agent)[[*agent, *rows.columns]] for agent, rows in tables])
