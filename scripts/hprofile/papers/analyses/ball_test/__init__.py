"""The dual-ball discrimination test (section 3.2.2): which ball an agent returns when it cannot return both."""

from collections.abc import Iterator

from hprofile.analyses.descriptor import Analysis, Figure, Measurement, Options, Table, Work
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.papers.analyses.ball_test.settings import BallTest
from hprofile.papers.pong.settings import Pong

_STEPS_IN_A_TRIAL = 30  # in both colourings together


def _is_pong(config: Config, study: Study, environment: str) -> bool:
    return isinstance(config.environments[environment], Pong)


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, Options]:
    if not _is_pong(config, study, agent.environment):
        return {}
    return {"trials": {"ball_test": study.options(BallTest).plain()}}


def _work(options: Options, checkpoints: int) -> Work:
    test = BallTest(**options["ball_test"])
    return Work(steps=(test.checkpoints or checkpoints) * test.trials * _STEPS_IN_A_TRIAL)


def _problems(config: Config, study: Study) -> Iterator[str]:
    if not any(_is_pong(config, study, name) for name in study.environments):
        yield ": needs a Custom Pong among the study's environments, such as hprofile/DualPong-v0."


ANALYSIS = Analysis(
    settings=BallTest,
    measurement=Measurement("ball_test", f"{__name__}.measure:measure", _jobs, _work, plays=True),
    tables={"ball_test": Table(f"{__name__}.tables:table", needs=("ball_test",))},
    figures={
        "ball_test": Figure(
            f"{__name__}.figures:choices",
            "The dual-ball discrimination test",
            "Which ball the last checkpoint returns when it can reach either but not both. Bars are means over seeds,"
            " ±1 standard deviation; dots are agents. Colour alone tells the balls apart here, so swapping the colours"
            " for the test reverses any preference. Bottom: each agent's choices against its attention by the first"
            " method, larger for an agent that returns more balls.",
            needs=("trajectories", "ball_test.csv"),
            one_per="study",
            shows=_is_pong,
        ),
    },
    findings=f"{__name__}.figures:findings",
    problems=_problems,
)
