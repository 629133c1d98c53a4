"""The `payoff` check: which ball pays in a Custom Pong, found by scripted players before any agent is trained."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Table
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.papers.analyses.payoff.settings import Payoff
from hprofile.papers.pong.settings import Pong


def _problems(config: Config, study: Study) -> Iterator[str]:
    if not any(isinstance(config.environments[name], Pong) for name in study.environments):
        yield ": needs a Custom Pong among the study's environments, such as hprofile/DualPong-v0."


ANALYSIS = Analysis(
    settings=Payoff,
    tables={"payoff": Table(f"{__name__}.tables:table", needs=())},
    figures={
        "payoff": Figure(
            f"{__name__}.figures:rewards",
            "Which ball pays",
            "What scripted players earn, ±1 standard error over episodes. A player that follows a ball goes to where it"
            " will arrive. One that follows both goes to the one that arrives first, and to the named one if it has to"
            " choose. An agent has reason to attend to a ball only if following it pays.",
            needs=("payoff.csv",),
            one_per="study",
        ),
    },
    findings=f"{__name__}.figures:findings",
    problems=_problems,
)
