"""A study's `hypotheses`: counterfactual tests of what saliency suggests (Atrey et al. 2020)."""

from collections.abc import Callable, Iterator

from hprofile.analyses.counterfactuals.settings import Hypothesis, Protocol, hypotheses_of
from hprofile.analyses.descriptor import Analysis, Figure, Measurement, Options, Table, Work
from hprofile.config.base import unknown_names
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.registry import ENVIRONMENTS
from hprofile.storage.digests import file_digest
from hprofile.user_sources import source_files

_STEPS_IN_A_READING = 15  # the steps that could be played in the time of one reading of saliency
_FIGURES_NEED = ("counterfactuals", "hypotheses.csv")


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    """Return an agent's jobs, one for each hypothesis. Editing the user's own region or intervention reruns one."""
    jobs = {}
    for name, hypothesis in hypotheses_of(study).items():
        if hypothesis.covers(agent.environment):
            files = source_files(part.type for part in (hypothesis.region, *hypothesis.interventions.values()))
            jobs[name] = {"protocol": hypothesis.protocol(), "code": [file_digest(path) for path in files]}
    return jobs


def _work(options: Options, checkpoints: int) -> Work:
    protocol = Protocol(**options["protocol"])
    moments = 1 if protocol.moments == "start" else protocol.moments
    treatments = sum(len(intervention.doses or [None]) for intervention in protocol.interventions.values())
    trials = moments * (1 + treatments)
    steps = protocol.max_steps + trials * protocol.steps
    readings = trials + (trials * protocol.steps + protocol.observe * protocol.max_steps) / protocol.every
    return Work(steps=protocol.episodes * (steps + readings * _STEPS_IN_A_READING))


def _problems(config: Config, study: Study) -> Iterator[str]:
    cure = "Name the games that it is about in its `environments`."
    for name, hypothesis in hypotheses_of(study).items():
        yield from unknown_names(f".{name}.environments", "environment", hypothesis.environments, study.environments)
        parts = {"region": hypothesis.region} | {
            f"interventions.{key}": part for key, part in hypothesis.interventions.items()
        }
        for environment in filter(hypothesis.covers, study.environments):
            game = config.environments[environment]
            if not game.can_branch:
                games = ", ".join(key for key, entry in ENVIRONMENTS.entries.items() if entry.atari)
                yield (
                    f".{name}: needs one of {games}, with no options other than a grey 84×84 `frame`, which"
                    f" {environment} is not. {cure}"
                )
                continue
            for place, part in parts.items():
                if part.game not in ("", game.game):
                    yield f".{name}.{place}: {part.type} is for {part.game}, which {environment} is not. {cure}"
                yield from unknown_names(
                    f".{name}.{place}", f"{environment} object", part.named_objects, game.paintable
                )


def _plays_on(hypothesis: Hypothesis) -> bool:
    return hypothesis.steps > 0


def _has_distance(hypothesis: Hypothesis) -> bool:
    return hypothesis.region.has_distance


def _has_doses(hypothesis: Hypothesis) -> bool:
    doses = (len(intervention.doses or ()) for intervention in hypothesis.interventions.values())
    return max(doses) > 1 and not _plays_on(hypothesis)


def _any_hypothesis(suits: Callable[[Hypothesis], bool]) -> Callable[[Study], bool]:
    """Make the `applies` of a table that only some hypotheses have."""
    return lambda study: any(map(suits, hypotheses_of(study).values()))


def _with_a_hypothesis(suits: Callable[[Hypothesis], bool]) -> Callable[[Config, Study, str], bool]:
    """Make the `shows` of a figure that only some hypotheses have."""
    return lambda config, study, environment: any(
        hypothesis.covers(environment) and suits(hypothesis) for hypothesis in hypotheses_of(study).values()
    )


ANALYSIS = Analysis(
    settings=Hypothesis,
    measurement=Measurement("counterfactuals", f"{__name__}.measure:measure", _jobs, _work, plays=True),
    tables={
        "hypotheses": Table(f"{__name__}.tables:table", needs=("counterfactuals", "trajectories")),
        "reward_correlations": Table(
            f"{__name__}.regressions:reward_correlations",
            needs=("counterfactuals",),
            applies=_any_hypothesis(_plays_on),
        ),
        "distance_regressions": Table(
            f"{__name__}.regressions:distance_regressions",
            needs=("counterfactuals",),
            applies=_any_hypothesis(_has_distance),
        ),
    },
    figures={
        "hypotheses": Figure(
            f"{__name__}.figures.effects:verdicts",
            "Hypotheses under intervention",
            "The change from the control, as a part of the control's value, with its interval over episodes. The grey"
            " band holds the effects too small to be of interest. A dose's own effect is a small tick, and an arrow"
            " marks an interval that goes on.",
            needs=_FIGURES_NEED,
            one_per="study",
            shows=_with_a_hypothesis(lambda hypothesis: True),
        ),
        "counterfactual_maps": Figure(
            f"{__name__}.figures.maps:maps",
            "Saliency before and after each intervention",
            "The first moment that was drawn, for each group's first agent (Atrey et al. 2020, Fig. 1 and 3). The box"
            " is where saliency is read, and the number is its mean there as a part of the control's. A row has one"
            " colour scale. One moment is an illustration: the verdicts rest on all of them.",
            needs=_FIGURES_NEED,
            one_per="study",
            shows=_with_a_hypothesis(lambda hypothesis: not _plays_on(hypothesis)),
        ),
        "counterfactual_doses": Figure(
            f"{__name__}.figures.effects:doses",
            "Saliency by dose",
            "The region's saliency as a part of the control's, with its interval over episodes, for each group's first"
            " agent (Atrey et al. 2020, Fig. 3). The grey band holds the effects too small to be of interest."
            " A hollow point rests on fewer than 5 episodes, and an arrow marks an interval that goes on.",
            needs=_FIGURES_NEED,
            one_per="study",
            shows=_with_a_hypothesis(_has_doses),
        ),
        "counterfactual_play": Figure(
            f"{__name__}.figures.play:over_time",
            "Reward and saliency under intervention",
            "Above, means over episodes for each group's first agent. Below, each step's difference from the control in"
            " saliency against that in reward (Atrey et al. 2020, Fig. 4). As there, an episode that has ended keeps"
            " its reward and has a saliency of 0, which alone correlates the two: see reward_correlations.csv.",
            needs=_FIGURES_NEED,
            one_per="study",
            shows=_with_a_hypothesis(_plays_on),
        ),
        "counterfactual_distance": Figure(
            f"{__name__}.figures.play:distance",
            "Saliency and distance",
            "For each group's first agent (Atrey et al. 2020, Fig. 5): distances along the first episode, with saliency"
            " as the width of each band; saliency against distance as observed; and its change when the distance is"
            " changed. Lines are least-squares fits: see distance_regressions.csv.",
            needs=_FIGURES_NEED,
            one_per="study",
            shows=_with_a_hypothesis(_has_distance),
        ),
    },
    findings=f"{__name__}.findings:sentences",
    problems=_problems,
)
