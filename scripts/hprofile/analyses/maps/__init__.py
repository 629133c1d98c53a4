"""The `maps` check: how alike the methods' saliency maps are, before any pooling."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Table, has_images
from hprofile.config.root import Config
from hprofile.config.study import Study


def _problems(config: Config, study: Study) -> Iterator[str]:
    if len(config.constant_methods(study)) < 2:
        yield ": needs at least two methods on the constant dataset."


ANALYSIS = Analysis(
    tables={"maps": Table(f"{__name__}.tables:table", needs=("maps",))},
    figures={
        "maps": Figure(
            f"{__name__}.figures:side_by_side",
            "The methods' maps",
            "One sample at the last checkpoint of each group's first seed. Each map is summed over frames or channels"
            " and scaled to its own maximum.",
            needs=("previews",),
            shows=has_images,
        ),
    },
    problems=_problems,
)
