"""A study's results, as its tables and figures read them."""

import functools
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from hprofile.config.base import validate
from hprofile.config.methods import Method
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.datasets import LabeledDataset
from hprofile.storage.files import FORMAT_VERSION, PathLike, atomic, check_header, reading
from hprofile.storage.netcdf import read_netcdf
from hprofile.storage.records import Files, ResultFile

Result: TypeAlias = xr.Dataset | pd.DataFrame | LabeledDataset

AGENT_COLUMNS = ["agent", "environment", "algorithm", "seed", "group"]
_NAME_COLUMNS = (
    "agent environment algorithm group method other object within groups comparison condition hypothesis intervention"
    " saliency_method published highest_group lowest_group"
)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # a name's own apostrophes are kept by adding one more


class Results:
    """A study's settings and results.

    Args:
        config: A config that holds the one study.
        files: The result files, by their kind.
        environments: The environments that are shown. The default is all, as for `methods` and `agents`.
        methods: The methods that are shown.
        hypothesis: The one hypothesis that is shown.
        agents: The agents that are shown.
        in_memory: The contents of files that need not be on the disk, by their paths.
    """

    def __init__(
        self,
        config: Config | Mapping[str, object],
        files: Files,
        environments: Sequence[str] = (),
        methods: Sequence[str] = (),
        hypothesis: str | None = None,
        agents: Sequence[str] = (),
        in_memory: Mapping[str, Result] | None = None,
    ) -> None:
        self.config = config if isinstance(config, Config) else validate(Config, config)
        self.study: Study = next(iter(self.config.studies.values()))
        self.methods: dict[str, Method] = {name: self.config.method(name) for name in methods or self.study.methods}
        self.first_method = next(iter(self.methods))
        self.hypothesis = hypothesis
        self.environments = list(environments or self.study.environments)
        self.files = {kind: list(listed) for kind, listed in files.items()}
        self._agents = list(agents) or [str(agent) for agent in self.study.agents(self.environments)]
        self._in_memory = in_memory or {}
        self._tables: dict[str, pd.DataFrame] = {}

    def read(self, file: ResultFile, kind: str) -> xr.Dataset:
        """Return the arrays of a netCDF file of this kind."""
        held = self._in_memory.get(file.path)
        return held.copy() if isinstance(held, xr.Dataset) else read_netcdf(file.path, kind)

    def dataset(self, file: ResultFile) -> LabeledDataset:
        """Return one of the study's constant datasets."""
        held = self._in_memory.get(file.path)
        return held if isinstance(held, LabeledDataset) else LabeledDataset.load(file.path)

    def objects(self, environments: Sequence[str] = ()) -> list[str]:
        """List the objects of some environments, or of all that are shown.

        An environment whose objects are all among another's leaves their order to that one, so B2 follows B1.
        """
        listed = [self.config.environments[name].objects for name in environments or self.environments]
        fullest = (objects for objects in listed if not any(set(objects) < set(other) for other in listed))
        return list(dict.fromkeys(name for objects in fullest for name in objects))

    @functools.cached_property
    def trajectories(self) -> xr.Dataset:
        """The trajectories of the agents and methods that are shown."""
        stored = self.read(self.files["trajectories"][0], "trajectories")
        chosen = {"object": self.objects(), "method": list(self.methods)}
        return stored.isel(agent=stored["agent"].isin(self._agents)).sel(chosen)

    def each_group(self) -> dict[str, xr.Dataset]:
        """Return each group's trajectories, with the objects of its own environment."""
        data = self.trajectories
        found = {}
        for group in dict.fromkeys(data["group"].values.tolist()):
            agents = data.isel(agent=data["group"].values == group)
            found[group] = agents.sel(object=self.objects([agents["environment"].values[0]]))
        return found

    def metrics(self, data: xr.Dataset) -> list[str]:
        """Name those of the score and the tasks' own metrics that these agents have."""
        own = (name for key in data["environment"].values for name in self.config.environments[key].metrics)
        return [name for name in dict.fromkeys(["score", *own]) if data[name].notnull().any()]

    def table(self, name: str) -> pd.DataFrame:
        """Read one of the study's tables, with the rows of what is shown."""
        if name not in self._tables:
            path = self.files[f"{name}.csv"][0].path
            held = self._in_memory.get(path)
            self._tables[name] = _as_if_read(held) if isinstance(held, pd.DataFrame) else read_table(path)
        table = self._tables[name].copy()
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
                yield columns | ({"method": file.method} if file.method else {}), self.read(file, kind)


def tidy(data: xr.Dataset, *variables: str) -> pd.DataFrame:
    """Turn variables of the trajectories into one row for each cell in which the first exists."""
    table = data[list(variables)].to_dataframe().reset_index().dropna(subset=variables[0])
    return table[[*AGENT_COLUMNS, *(key for key in ("method", "step", "object") if key in table), *variables]]


def tidy_profiles(data: xr.Dataset, *variables: str) -> pd.DataFrame:
    """Like `tidy`, with a row for each object of each profile, so that an undefined share stays as NaN."""
    return tidy(data, "area", *variables).drop(columns="area")


def last_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of each agent's last step."""
    return table[table["step"] == table.groupby("agent")["step"].transform("max")]


def note(sentences: Mapping[str, object]) -> str:
    """Join the sentences that apply into a row's note."""
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV file."""
    with atomic(path) as temporary:
        _write_csv(table, temporary)


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a table that `write_table` wrote."""
    with reading(path, "table", KeyError):
        table, versions = _read_csv(path)
    for version in versions.unique():
        check_header({"format": "table", "format_version": version}, "table", path)
    return table


def _as_if_read(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a table's columns to the types that they have when it is read from its file."""
    text = io.StringIO()
    _write_csv(table, text)
    text.seek(0)
    return _read_csv(text)[0]


def _write_csv(table: pd.DataFrame, target: PathLike | io.StringIO) -> None:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    marked = _with_text(table, lambda text: f"'{text}" if _FORMULA.match(text) else text)
    marked.assign(format_version=FORMAT_VERSION).to_csv(target, index=False)


def _read_csv(source: PathLike | io.StringIO) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table, and each row's format version. A name such as `NA` or `007` stays text."""
    names = dict.fromkeys(_NAME_COLUMNS.split(), str)
    table = pd.read_csv(source, dtype=names, keep_default_na=False, na_values=[""])
    versions = table.pop("format_version").astype(int)  # it is each row's last cell, so a cut row lacks it
    return _with_text(table, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text), versions


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Apply a change to each piece of text in a table's cells and header."""

    def changed(value: object) -> object:
        return change(value) if isinstance(value, str) else value

    def changed_column(column: pd.Series) -> pd.Series:
        needs_it = column.dtype.kind == "O" and any(changed(value) is not value for value in column.unique())
        return column.map(changed) if needs_it else column

    columns = [changed_column(column) for _, column in table.reset_index(drop=True).items()]
    return pd.concat(columns, axis=1).rename(columns=changed) if columns else table


def with_agent_columns(tables: list[tuple[dict[str, object], pd.DataFrame]]) -> pd.DataFrame:
    """Join several agents' tables, each with the columns that name its agent in front."""
    return pd.concat([rows.assign(**agent)[[*agent, *rows.columns]] for agent, rows in tables])
