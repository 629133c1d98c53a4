"""The `datasets` check: profiles on the constant dataset against those on each checkpoint's own rollouts."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Table
from hprofile.config.methods import dataset_pairs
from hprofile.config.root import Config
from hprofile.config.study import Study


def _problems(config: Config, study: Study) -> Iterator[str]:
    if not dataset_pairs(config.methods_of(study)):
        yield ": needs two methods in the study that differ only in `dataset: online`."


ANALYSIS = Analysis(
    tables={"datasets": Table(f"{__name__}.tables:table")},
    figures={
        "datasets": Figure(
            f"{__name__}.figures:datasets",
            "Constant against online datasets",
            "Shares on the constant dataset (solid) and on each checkpoint's own rollouts (dashed), as means over"
            " seeds.",
        ),
    },
    problems=_problems,
)
