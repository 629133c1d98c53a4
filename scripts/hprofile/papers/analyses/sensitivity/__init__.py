"""The `sensitivity` check: how h and its cost depend on q and on the dataset's size N (Appendix D)."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, DatasetUse, Figure, Measurement, Options, Table
from hprofile.analyses.some_agents import examined_methods
from hprofile.config.root import Config
from hprofile.config.sampling import DatasetSettings
from hprofile.config.study import AgentName, Study
from hprofile.papers.analyses.sensitivity.settings import Sensitivity


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    return study.options(Sensitivity).lrp_jobs(config, study, agent)


def _pool(study: Study) -> DatasetSettings:
    """Describe the pool from which N samples are taken. It has the constant dataset's sources, and other samples."""
    return study.dataset.model_copy(update={"samples": study.options(Sensitivity).pool, "seed": study.dataset.seed + 1})


def _problems(config: Config, study: Study) -> Iterator[str]:
    settings = study.options(Sensitivity)
    yield from settings.problems(config, study)
    for name in study.environments:
        environment = config.environments[name]
        if not environment.playable and settings.pool > environment.samples:
            yield f".pool: {name} has only {environment.samples} samples."


ANALYSIS = Analysis(
    settings=Sensitivity,
    measurement=Measurement(
        "sensitivity",
        f"{__name__}.measure:measure",
        _jobs,
        dataset=DatasetUse("pools", _pool),
        methods=examined_methods,
    ),
    tables={"sensitivity": Table(f"{__name__}.tables:table", needs=("sensitivity",))},
    figures={
        "sensitivity": Figure(
            f"{__name__}.figures:sensitivity",
            "Sensitivity to q and N",
            "h over Sobol's draws of q and N; the cost, in backward passes of LRP by neuron; and total-order Sobol"
            " indices with 95% intervals.",
            needs=("sensitivity",),
        ),
    },
    problems=_problems,
)
