"""Counterfactual tests of hypotheses (Atrey et al. 2020)."""

from collections.abc import Callable, Iterator
from typing import Any

from hprofile.config.base import unknown_names
from hprofile.config.catalog.kinds import OVERHEAD, SLOWEST_PLAY, Experiment, Figure, Table
from hprofile.config.hypotheses import Hypothesis, Protocol
from hprofile.config.own import OwnEnvironment
from hprofile.config.study import AgentName, Study
from hprofile.config.user_code import local_file, stamps
from hprofile.config.workflow import Config
from hprofile.registry import ENVIRONMENTS

_ATARI = [name for name, entry in ENVIRONMENTS.entries.items() if entry.target == "hprofile.environments.atari:make"]


def _options(hypothesis: Hypothesis) -> dict[str, Any]:
    """With the stamps of the user's own code, so that editing it plays again."""
    files = (local_file(part.type) for part in (hypothesis.region, *hypothesis.interventions.values()))
    return {"protocol": hypothesis.protocol(), "code": stamps(filter(None, files))}


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, dict[str, Any]]:
    return {name: _options(each) for name, each in study.hypotheses.items() if each.covers(agent.environment)}


def _problems(config: Config, study: Study) -> Iterator[str]:
    for name, hypothesis in study.hypotheses.items():
        key = f"hypotheses.{name}"
        cure = "Name the games that it is about in its `environments`."
        yield from unknown_names(f"{key}.environments", "environment", hypothesis.environments, study.environments)
        parts = {"region": hypothesis.region} | {f"interventions.{n}": i for n, i in hypothesis.interventions.items()}
        for environment in filter(hypothesis.covers, study.environments):
            game = config.environments[environment]
            if game.id not in _ATARI or isinstance(game, OwnEnvironment):
                yield f"{key}: needs one of {', '.join(_ATARI)}, with no options, which {environment} is not. {cure}"
                continue
            for place, part in parts.items():
                if part.game not in ("", game.id):
                    yield f"{key}.{place}: {part.type} is for {part.game}, which {environment} is not. {cure}"
                yield from unknown_names(f"{key}.{place}", f"{environment} object", part.named_objects, game.paintable)


def _minutes(options: dict[str, Any], checkpoints: int) -> float:
    """At 20 readings a second."""
    protocol = Protocol(**options["protocol"])
    moments = 1 if protocol.moments == "start" else protocol.moments
    trials = moments * (1 + sum(len(each.doses or [None]) for each in protocol.interventions.values()))
    steps = protocol.max_steps + trials * protocol.steps
    readings = trials + (trials * protocol.steps + protocol.observe * protocol.max_steps) / protocol.every
    return OVERHEAD + protocol.episodes * (steps / SLOWEST_PLAY + readings / 20) / 60


def _figure(function: str, title: str, caption: str, suits: Callable[[Hypothesis], Any], *tables: str) -> Figure:
    def shows(config: Config, study: Study, environment: str) -> bool:
        return any(each.covers(environment) and suits(each) for each in study.hypotheses.values())

    needs = ("counterfactuals", "hypotheses.csv", *tables)
    return Figure(f"counterfactuals.{function}", title, caption, needs, "study", "hypotheses", shows)


EXPERIMENTS = {"counterfactuals": Experiment("counterfactuals:intervene_run", "hypotheses", _jobs, _problems, _minutes)}

TABLES = {
    "hypotheses": Table(
        "hypotheses:table", ("counterfactuals", "trajectories"), findings="counterfactuals.findings:sentences"
    ),
    "reward_correlations": Table("regressions:reward_correlations", ("counterfactuals",)),
    "distance_regressions": Table("regressions:distance_regressions", ("counterfactuals",)),
}

FIGURES = {
    "hypotheses": _figure(
        "effects:verdicts",
        "Hypotheses under intervention",
        "The change from the control, as a part of the control's value, with its interval over episodes. The grey"
        " band holds the effects too small to be of interest. A dose's own effect is a small tick.",
        lambda hypothesis: True,
    ),
    "counterfactual_maps": _figure(
        "maps:maps",
        "Saliency before and after each intervention",
        "The first moment that was drawn, for each group's first agent (Atrey et al. 2020, Fig. 1 and 3). The box is"
        " where saliency is read, and the number is its mean there as a part of the control's. A row has one"
        " colour scale. One moment is an illustration: the verdicts rest on all of them.",
        lambda hypothesis: not hypothesis.steps,
    ),
    "counterfactual_doses": _figure(
        "effects:doses",
        "Saliency by dose",
        "The region's saliency as a part of the control's, with its interval over episodes, for each group's first"
        " agent (Atrey et al. 2020, Fig. 3). The grey band holds the effects too small to be of interest."
        " A hollow point rests on fewer than 5 episodes.",
        lambda hypothesis: (
            not hypothesis.steps and any(len(i.doses or ()) > 1 for i in hypothesis.interventions.values())
        ),
    ),
    "counterfactual_play": _figure(
        "play:over_time",
        "Reward and saliency under intervention",
        "Above, means over episodes for each group's first agent. Below, each step's difference from the control in"
        " saliency against that in reward (Atrey et al. 2020, Fig. 4). As there, a game that has ended keeps its"
        " reward and has a saliency of 0, which alone correlates the two: see reward_correlations.csv.",
        lambda hypothesis: hypothesis.steps,
    ),
    "counterfactual_distance": _figure(
        "play:distance",
        "Saliency and distance",
        "For each group's first agent (Atrey et al. 2020, Fig. 5): distances along the first episode, with saliency"
        " as the width of each band; saliency against distance as observed; and its change when the distance is"
        " changed. Lines are least-squares fits: see distance_regressions.csv.",
        lambda hypothesis: hypothesis.region.has_distance,
    ),
}
