"""The `bootstrap` check: intervals of the shares, over samples and over seeds."""

from hprofile.analyses.bootstrap.settings import Bootstrap
from hprofile.analyses.descriptor import Analysis, Figure, Table

ANALYSIS = Analysis(
    settings=Bootstrap,
    tables={"bootstrap": Table(f"{__name__}.tables:table", needs=("trajectories", "profiles"))},
    figures={
        "bootstrap": Figure(
            f"{__name__}.figures:bootstrap",
            "Bootstrap intervals",
            "Final shares. Thin: each agent, resampling the dataset. Thick: the group's mean, resampling seeds."
            " With fewer than 30 samples or seeds, the interval is a jackknife t interval.",
            needs=("bootstrap.csv",),
        ),
    },
)
