"""The `agreement` check: whether the study's methods rank the objects alike."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Table
from hprofile.config.root import Config
from hprofile.config.study import Study


def _problems(config: Config, study: Study) -> Iterator[str]:
    if len(study.methods) < 2:
        yield ": needs at least two methods in the study."


ANALYSIS = Analysis(
    tables={"agreement": Table(f"{__name__}.tables:table")},
    figures={
        "agreement": Figure(
            f"{__name__}.figures:agreement",
            "Rank agreement of the methods",
            "Spearman's ρ between the first method's ranking of the objects and each other method's. Lines are means"
            " over seeds, and bands ±1 standard deviation.",
            needs=("trajectories", "agreement.csv"),
        ),
    },
    problems=_problems,
)
