"""The counterfactual experiment's files, with each treatment beside its control."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hprofile.analyses.counterfactuals.settings import CONTROL, Hypothesis, hypotheses_of
from hprofile.stats.results import Results


class Trials(NamedTuple):
    """The trials of one hypothesis with one agent."""

    columns: dict[str, Any]  # that name them in a table
    hypothesis: Hypothesis
    data: xr.Dataset

    def paired(self, intervention: str) -> tuple[xr.Dataset, xr.Dataset]:
        """Return the control of each of the intervention's trials, and those trials."""
        data = self.data[["reward", "over", "distance", "saliency"]]
        controls, treated = (data.isel(trial=data["intervention"].values == name) for name in (CONTROL, intervention))
        return controls.isel(trial=np.searchsorted(controls["pair"], treated["pair"].values)), treated

    def padded(self, intervention: str) -> tuple[xr.Dataset, xr.Dataset]:
        """Return the arms of `paired`, with a saliency of 0 once an episode is over, as in Fig. 4."""
        control, treated = (
            arm.assign(saliency=arm["saliency"].where(~arm["over"], 0)) for arm in self.paired(intervention)
        )
        return control, treated

    def means_over_time(self, intervention: str) -> tuple[xr.Dataset, xr.Dataset]:
        """Return the mean curves of control and treatment."""
        control, treated = (arm[["reward", "saliency"]].mean("trial") for arm in self.padded(intervention))
        return control, treated

    def by_distance(self, method: str) -> pd.DataFrame:
        """Return saliency and distance as observed, and as changes from the control, which is itself a point at 0."""
        data = self.data.sel({"method": method})
        observed = {
            key: data[f"observed_{key}"].values for key in ("episode", "step", "instance", "distance", "saliency")
        }
        first = pd.DataFrame({key: data[key].values for key in ("episode", "step", "instance", "pair")})
        for key in ("distance", "saliency"):
            values = data[key].isel(time=0).values
            first[key] = values - values[data["intervention"].values == CONTROL][first["pair"]]
        moved = first["distance"].abs() > 0
        controls = (data["intervention"].values == CONTROL) & first["pair"].isin(first["pair"][moved])
        designs = {
            "observational": pd.DataFrame(observed),
            "interventional": first[moved | controls].drop(columns="pair"),
        }
        return pd.concat([rows.assign(design=name) for name, rows in designs.items()]).dropna(subset="saliency")


def all_trials(
    results: Results, suits: Callable[[Hypothesis], object] = bool, first_only: bool = False
) -> Iterator[Trials]:
    """Yield the trials of the hypotheses that suit. `first_only` keeps one agent of each group."""
    firsts = set(map(str, results.study.first_agents()))
    for name, hypothesis in hypotheses_of(results.study).items():
        for agent, data in results.per_agent("counterfactuals", part=name) if suits(hypothesis) else ():
            if not first_only or agent["agent"] in firsts:
                yield Trials(agent | {"hypothesis": name}, hypothesis, data)
