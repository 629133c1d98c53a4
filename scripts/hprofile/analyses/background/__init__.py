"""The `background` check: how much saliency falls on no object at all."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Table
from hprofile.config.root import Config
from hprofile.config.study import Study


def _problems(config: Config, study: Study) -> Iterator[str]:
    if all(method.pooling == "mean" for method in config.methods_of(study).values()):
        yield ": needs a method with `pooling: sum`."


ANALYSIS = Analysis(
    tables={"background": Table(f"{__name__}.tables:table")},
    figures={
        "background": Figure(
            f"{__name__}.figures:background",
            "Objects against background",
            "The fraction of all saliency that falls on objects at the last checkpoint. Shares describe only that."
            " Dots are agents, and the dashed line is the objects' fraction of the area.",
            needs=("background.csv",),
        ),
    },
    problems=_problems,
)
