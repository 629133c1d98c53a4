"""The verdicts beside the saliency methods' shares, and the groups' losses beside each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from hprofile.analyses.reliance.flags import flags
from hprofile.analyses.reliance.objects import Members, chosen_objects
from hprofile.analyses.reliance.settings import Reliance
from hprofile.analyses.reliance.verdicts import FOLLOWED, INCONCLUSIVE, NEEDED, conditions_of, rows_of
from hprofile.stats.background import with_baselines
from hprofile.stats.contrasts import ALPHA, holm, smallest_p
from hprofile.stats.permutation import max_statistic_test
from hprofile.stats.results import AGENT_COLUMNS, Results, last_rows, note, with_agent_columns

PERMUTATIONS = 9999
_PROFILE_COLUMNS = ["h", "share", "area_share", "untrained_share"]
_COMPARISON_COLUMNS = (
    "within groups object n group_sizes effect_size p p_holm smallest_p smallest_p_holm highest_group highest_loss"
    " lowest_group lowest_loss note"
)


def interventions(results: Results) -> pd.DataFrame:
    """Return a row for each agent, step, set of objects and intervention."""
    played = [(agent, conditions_of(measured)) for agent, measured in results.per_agent("reliance")]
    return with_agent_columns(played).reset_index(drop=True)


def _verdicts(results: Results) -> pd.DataFrame:
    judged = [(agent, rows_of(measured)) for agent, measured in results.per_agent("reliance")]
    return with_agent_columns(judged).reset_index(drop=True)


def _summed(profile: xr.Dataset, members: Members) -> pd.DataFrame:
    """Return a row for each method and tested object of one checkpoint's profile. A group has its members' sum."""
    pairs = pd.DataFrame([(name, one) for name in members for one in members[name]], columns=["object", "member"])
    rows = profile[_PROFILE_COLUMNS].to_dataframe()[_PROFILE_COLUMNS].reset_index().rename(columns={"object": "member"})
    return pairs.merge(rows).groupby(["object", "method"], as_index=False)[_PROFILE_COLUMNS].sum(min_count=1)


def table(results: Results) -> pd.DataFrame:
    """Return a row for each agent, tested step, object and saliency method. The background has no share."""
    baselines = with_baselines(results, results.trajectories)[["area_share", "untrained_share"]].drop_vars("step")
    profiles = results.trajectories[["h", "share"]].assign(baselines)
    group_of = results.config.object_groups(results.study)
    methods = pd.DataFrame({"method": list(results.methods)})
    found = []
    for (agent, name, step), rows in _verdicts(results).groupby(["agent", "environment", "step"], sort=False):
        environment = results.config.environments[str(name)]
        members = chosen_objects(environment, group_of, results.study.options(Reliance).objects)
        # The background is among the tested objects, but not among those that divide the shares.
        counts = (sum(map(bool, each.values())) for each in (members, chosen_objects(environment, group_of, None)))
        shares = _summed(profiles.sel(agent=agent, step=step), members).assign(even_share=1 / max(counts))
        joined = rows.merge(methods, how="cross").merge(shares, how="left", on=["object", "method"])
        by_method = [flags(own, results.methods[str(method)]) for method, own in joined.groupby("method")]
        found.append(joined.assign(flag=pd.concat(by_method)))
    every = pd.concat(found, ignore_index=True)
    first = [*AGENT_COLUMNS, "step", "object", "method", "share", "even_share", "verdict", "flag"]
    return every[[*first, *every.columns.drop(first)]]


def across_agents(results: Results) -> pd.DataFrame:
    """Correlate each object's share with its loss over an environment's agents, at their last checkpoints.

    That asks whether the agents that attend more to an object lose more by a false value of it. Agents that have not
    learned have no loss, and are left out.
    """
    found = []
    keys = ["environment", "object", "method"]
    for names, rows in last_rows(table(results)).groupby(keys, sort=False):
        share, loss = rows[["share", "loss"]].dropna().to_numpy(float).T
        row = dict(zip(keys, names, strict=True)) | {"agents": len(share)}
        if len(share) > 3 and np.ptp(share) and np.ptp(loss):
            test = stats.pearsonr(share, loss)
            low, high = test.confidence_interval(results.study.options(Reliance).confidence)
            row |= {"r": test.statistic, "low": low, "high": high, "p": test.pvalue}
        found.append(row)
    return pd.DataFrame(found, columns=[*keys, "agents", "r", "low", "high", "p"])


def _correlations(rows: pd.DataFrame) -> pd.Series:
    """Correlate share and loss over one agent's objects. Unless a false value harms, there is nothing to predict."""
    rows = rows.dropna()
    share = rows["share"]
    loss = rows["loss"]
    harms = rows["verdict"].isin([NEEDED, FOLLOWED]).any()
    defined = len(rows) > 2 and harms and min(share.nunique(), loss.nunique()) > 1
    return pd.Series({kind: share.corr(loss, kind) if defined else np.nan for kind in ("pearson", "spearman")})


def methods(results: Results) -> pd.DataFrame:
    """Rank the methods in each environment by the correlation of their final shares with the objects' losses."""
    found = []
    for (environment, method), rows in last_rows(table(results)).groupby(["environment", "method"], sort=False):
        by_agent = rows.groupby("agent")[["share", "loss", "verdict"]].apply(_correlations).dropna()
        head_start = results.methods[method].type in ("object", "swap")
        notes = {
            "It is itself the effect of an ablation on the outputs, so it has a head start.": head_start,
            "There is nothing to predict: that takes three objects, one of them needed or followed.": by_agent.empty,
            "One agent orders the methods, but does not show that they differ.": len(by_agent) == 1,
            "Some of the losses are inconclusive.": len(by_agent) and rows["verdict"].eq(INCONCLUSIVE).any(),
        }
        row = {"environment": environment, "method": method, "agents": len(by_agent)}
        row["objects"] = rows.dropna(subset="even_share")["object"].nunique()
        row |= by_agent.mean().to_dict() | {"pearson_error": by_agent["pearson"].sem()}
        row |= {"flags": rows["flag"].ne("").sum(), "head_start": head_start}
        found.append(row | {"note": note(notes)})
    ranked = pd.DataFrame(found)
    ranks = ranked["pearson"].round(9).groupby(ranked["environment"]).rank(method="min", ascending=False)
    ranked.insert(2, "rank", ranks.astype("Int64"))
    return ranked.sort_values(["environment", "rank"], kind="stable")


def comparable(results: Results, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the rows of each set of groups that can be compared, after the name of what they have in common.

    Those are an environment's algorithms, and an algorithm's environments that have the same objects and look.
    """
    dataset = rows["environment"].map(lambda name: results.config.dataset_of(results.study, name))
    for keys in ([rows["environment"]], [rows["algorithm"], dataset]):
        for (within, *_), alike in rows.groupby(keys, sort=False):
            if alike["group"].nunique() > 1:
                yield str(within), alike


def _compare_losses(rows: pd.DataFrame) -> dict[str, object]:
    """Test whether groups differ in one object's loss, by permuting their agents."""
    learned = rows.dropna(subset="loss")
    tested = learned[learned.groupby("group")["loss"].transform("size") > 1]
    is_testable = tested["group"].nunique() > 1
    losses = (tested if is_testable else learned).groupby("group", sort=False)["loss"]
    sizes = losses.size()
    means = losses.mean()
    row: dict[str, object] = {"groups": " vs ".join(sizes.index), "n": sizes.sum()}
    row["group_sizes"] = " + ".join(map(str, sizes))
    if len(means):
        row |= {"highest_group": means.idxmax(), "highest_loss": means.max()}
        row |= {"lowest_group": means.idxmin(), "lowest_loss": means.min()}
    if not is_testable:
        return row | {"note": "The groups are too small: a test takes two groups with two agents that have learned."}
    found = max_statistic_test(tested["loss"].to_numpy()[:, None, None], tested["group"].to_numpy(str), PERMUTATIONS, 0)
    floor = smallest_p(sizes.tolist(), PERMUTATIONS)
    notes = {
        f"{len(rows) - len(learned)} of the agents have not learned, and are left out.": len(learned) < len(rows),
        "Groups with one agent are left out.": len(tested) < len(learned),
    }
    return row | {
        "effect_size": found.r_squared[0],
        "p": max(found.p[0], floor),
        "smallest_p": floor,
        "note": note(notes),
    }


def comparisons(results: Results) -> pd.DataFrame:
    """Return a row for each set of comparable groups and each object: whether they differ in its final loss.

    The agent is the unit. `effect_size` is R², the part of the losses' variance that lies between the groups. Holm's
    correction is over the objects of one set of groups.
    """
    columns = _COMPARISON_COLUMNS.split()
    found = []
    for within, alike in comparable(results, last_rows(_verdicts(results))):
        tests = [{"object": name} | _compare_losses(rows) for name, rows in alike.groupby("object", sort=False)]
        family = pd.DataFrame(tests, columns=columns).assign(within=within)
        for column in ("p", "smallest_p"):
            family[f"{column}_holm"] = holm(family[column].to_numpy(float))
        too_small = [
            f"The groups are too small: p_holm cannot fall below {floor:.2g}." if floor > ALPHA else ""
            for floor in family["smallest_p_holm"]
        ]
        found.append(
            family.assign(note=[" ".join(both).strip() for both in zip(too_small, family["note"], strict=True)])
        )
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=columns)
