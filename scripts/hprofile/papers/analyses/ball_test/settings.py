"""A study's `ball_test`: the dual-ball discrimination test (section 3.2.2)."""

from pydantic import field_validator

from hprofile.config.base import Count, CountOrAll, Natural, Settings

COLOURS = ("trained", "swapped")  # of the balls in the test, against those that the agent trained with


class BallTest(Settings):
    """The number of trials, and the checkpoints that take them.

    Attributes:
        trials: The number of trials, which is a multiple of 4.
        checkpoints: How many checkpoints take them, or `all`. With 2, the untrained agent is a control for the last.
        seed: The seed of the trials and of the agent's draws.
    """

    trials: Count = 100
    checkpoints: CountOrAll = 2
    seed: Natural = 0

    @field_validator("trials")
    @classmethod
    def _counterbalanced(cls, trials: int) -> int:
        if trials % 4 or trials > 10_000:
            raise ValueError("trials come in blocks of 4, for B1's two positions and directions, up to 10,000.")
        return trials
