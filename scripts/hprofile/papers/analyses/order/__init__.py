"""The `order` check: when attention to each object rises (section 4.2)."""

from hprofile.analyses.descriptor import Analysis, Figure, Table
from hprofile.papers.analyses.order.settings import Order

ANALYSIS = Analysis(
    settings=Order,
    tables={"order": Table(f"{__name__}.tables:table"), "order_pairs": Table(f"{__name__}.tables:pairs_table")},
    figures={
        "order": Figure(
            f"{__name__}.figures:rises",
            "The order of attention",
            "The checkpoint at which each share is half-way up to its peak. Marks are agents, and the bar is"
            " their median. A hollow mark is a share that was highest from the start, which is no sign of learning."
            " Agents in which it never rose are counted at the right. Bold names are the paper's stages in Pong.",
            needs=("trajectories", "order.csv"),
        ),
    },
    findings=f"{__name__}.figures:findings",
)
