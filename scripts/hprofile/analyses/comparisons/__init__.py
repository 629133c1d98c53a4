"""A study's `comparisons`: tests of whether groups of agents attend to different things."""

from hprofile.analyses.descriptor import Analysis, Figure, Table


def _table(test: str, function: str) -> Table:
    """Describe the table of one kind of test, which a study has if one of its comparisons uses that test."""
    return Table(
        function, applies=lambda study: any(comparison.test == test for comparison in study.comparisons.values())
    )


ANALYSIS = Analysis(
    tables={
        "anosim": _table("anosim", "hprofile.stats.anosim:table"),
        "ttest": _table("ttest", "hprofile.stats.ttest:table"),
        "trajectory": _table("trajectory", "hprofile.stats.permutation:table"),
    },
    figures={
        "dissimilarity": Figure(
            f"{__name__}.figures:dissimilarity",
            "Dissimilarity within and between groups",
            "Euclidean distances between pairs of agents' shares, with ANOSIM's R and uncorrected p. The pairs are"
            " not independent: the test permutes agents.",
            needs=("trajectories", "anosim.csv"),
            one_per="study",
        ),
        "pairs": Figure(
            f"{__name__}.figures:pairs",
            "Dissimilarity for each pair of groups",
            "Mean Euclidean distance between agents' shares. The diagonal is the distance within a group.",
            needs=("trajectories", "anosim.csv"),
            one_per="study",
        ),
        "ttest": Figure(
            f"{__name__}.figures:ttest",
            "Attention to one object",
            "Its share along training, as the mean over seeds ±1 standard deviation, and as tested. Each dot is an"
            " agent; the mark is the mean ±1 standard deviation. p is Student's, uncorrected.",
            needs=("trajectories", "ttest.csv"),
            one_per="study",
        ),
        "divergence": Figure(
            f"{__name__}.figures:divergence",
            "When the groups differ",
            "The fraction of the variance in shares that the groups explain. Filled dots exceed the dashed threshold,"
            " which holds the family-wise error over all steps at 5%. It is absent when the groups are too small.",
            needs=("trajectories", "trajectory.csv"),
            one_per="study",
        ),
    },
)
