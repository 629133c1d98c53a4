"""The `baselines` check: shares beside those of the untrained network and of a uniform map."""

from hprofile.analyses.descriptor import Analysis, Figure, Table

ANALYSIS = Analysis(
    tables={"baselines": Table(f"{__name__}.tables:table")},
    figures={
        "baselines": Figure(
            f"{__name__}.figures:baselines",
            "Shares against baselines",
            "Final shares (bars: means over seeds), beside those of the untrained networks and of a uniform map,"
            " which follow from the objects' areas alone.",
            needs=("baselines.csv",),
        ),
    },
)
