"""The perturbation test's Δr (section 3.2.1)."""

import numpy as np
import pandas as pd

from hprofile.stats.results import Results, note


def delta_r(perturbed: float, unaltered: float) -> float:
    """Compute the paper's Δr. It is divided by |unaltered|, so that a loss is negative for negative returns too."""
    return (perturbed - unaltered) / abs(unaltered) if unaltered else np.nan


def table(results: Results) -> pd.DataFrame:
    """Return one row for each agent, condition and step. The error is that of the paired episodes' differences."""
    rows = []
    for agent, played in results.per_agent("perturbations"):
        for condition, step in pd.MultiIndex.from_product([played["condition"].values, played["step"].values]):
            at = played.sel(condition=condition, step=step)
            perturbed, unaltered = at["score"].mean().item(), at["unaltered"].mean().item()
            cut_off = int((at["cut_off"] | at["unaltered_cut_off"]).sum())
            notes = {
                "Δr is undefined: the unaltered return is 0.": not unaltered,
                f"{cut_off} pairs had an episode cut off.": cut_off,
            }
            row = {"condition": condition, "step": step, "episodes": at.sizes["episode"]}
            row |= {"unaltered": unaltered, "perturbed": perturbed, "delta_r": delta_r(perturbed, unaltered)}
            row["difference_error"] = (at["score"] - at["unaltered"]).to_series().sem()
            rows.append(agent | row | {"note": note(notes)})
    return pd.DataFrame(rows)
