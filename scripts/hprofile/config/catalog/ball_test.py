"""Case study II's own results: the dual-ball discrimination test, and the order in which attention rises."""

from collections.abc import Iterator
from typing import Any

from hprofile.config.catalog.kinds import OVERHEAD, Experiment, Figure, Table
from hprofile.config.pong import Pong
from hprofile.config.study import AgentName, Study
from hprofile.config.workflow import Config


def _is_pong(config: Config, study: Study, environment: str) -> bool:
    return isinstance(config.environments[environment], Pong)


def _jobs(config: Config, study: Study, agent: AgentName) -> dict[str, dict[str, Any]]:
    assert study.ball_test is not None
    return {"trials": study.ball_test.plain()} if _is_pong(config, study, agent.environment) else {}


def _problems(config: Config, study: Study) -> Iterator[str]:
    if not any(_is_pong(config, study, name) for name in study.environments):
        yield "ball_test: needs a Custom Pong among the study's environments, such as hprofile/DualPong-v0."


def _minutes(options: dict[str, Any], checkpoints: int) -> float:
    """Both colourings of a trial take well under 0.1 s."""
    return OVERHEAD + (options["checkpoints"] or checkpoints) * options["trials"] * 0.1 / 60


EXPERIMENTS = {"ball_test": Experiment("ball_test:ball_test_run", "ball_test", _jobs, _problems, _minutes)}

TABLES = {
    "ball_test": Table("ball_test:table", ("ball_test",), findings="ball_test:findings"),
    "order": Table("order:table", findings="order:findings"),
    "order_pairs": Table("order:pairs_table", requires="order"),
}

FIGURES = {
    "ball_test": Figure(
        "ball_test:choices",
        "The dual-ball discrimination test",
        "Which ball the last checkpoint returns when it can reach either but not both. Bars are means over seeds,"
        " ±1 standard deviation; dots are agents. Colour alone tells the balls apart here, so swapping the colours"
        " for the test reverses any preference. Bottom: each agent's choices against its attention by the first"
        " method, larger for an agent that returns more balls.",
        ("trajectories", "ball_test.csv"),
        "study",
        "ball_test",
        _is_pong,
    ),
    "order": Figure(
        "order:rises",
        "The order of attention",
        "The checkpoint at which each share is half-way up to its peak. Marks are agents, and the bar is"
        " their median. A hollow mark is a share that was highest from the start, which is no sign of learning."
        " Agents in which it never rose are counted at the right. Bold names are the paper's stages in Pong.",
        ("trajectories", "order.csv"),
        requires="order",
    ),
}
