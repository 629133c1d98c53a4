"""The `randomization` check (Adebayo et al. 2018): whether a profile depends on what was learned."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import CONSTANT_DATASET, Analysis, Figure, Measurement, Options, Table, Work
from hprofile.analyses.randomization.settings import Randomization
from hprofile.analyses.some_agents import examined_methods
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    return study.options(Randomization).jobs(config, study, agent, config.constant_methods(study))


def _work(options: Options, checkpoints: int) -> Work:
    return Work(profiles=2 * options["check"]["repeats"])


def _problems(config: Config, study: Study) -> Iterator[str]:
    yield from study.options(Randomization).problems(config, study)
    if not config.constant_methods(study):
        yield ": needs a method on the constant dataset."


ANALYSIS = Analysis(
    settings=Randomization,
    measurement=Measurement(
        "randomization", f"{__name__}.measure:measure", _jobs, _work, CONSTANT_DATASET, methods=examined_methods
    ),
    tables={"randomization": Table(f"{__name__}.tables:table", needs=("randomization",))},
    figures={
        "randomization": Figure(
            f"{__name__}.figures:randomization",
            "Weight randomization",
            "How much of the profile moves as the layers are drawn afresh, from the output down. A cross flags a"
            " profile that cannot be told from those of random networks.",
            needs=("randomization", "randomization.csv"),
        ),
    },
    limits=f"{__name__}.figures:limits",
    problems=_problems,
)
