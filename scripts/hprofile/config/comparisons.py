"""A study's `comparisons`, and the tests that they stand for."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, model_validator

from hprofile.config.base import Count, Natural, Settings, Several

ComparedAt = Literal["final", "matched"]


class Comparison(Settings):
    """An entry under `comparisons`: which groups are compared, by which test, and when.

    Attributes:
        test: ANOSIM of whole profiles, a t-test of one object's share, or the test of whole trajectories.
        by: What tells the groups apart.
        groups: Which of those are compared. The default is all.
        within: The test is made once in each of these: algorithms with `by: environment`, and the reverse.
        methods: The test is made once for each of these. The default is all of the study's.
        pairwise: Whether each pair of groups is tested, in place of all at once.
        at: Whether final checkpoints are compared, or those with matched returns, or both.
        object: The object, or group of objects, whose share a t-test compares.
        level: Whether the other tests take the shares of the objects, or of their groups.
        permutations: The number of random relabelings.
        seed: Their seed.
    """

    test: Literal["anosim", "ttest", "trajectory"]
    by: Literal["environment", "algorithm"]
    groups: Several[str] | None = None
    within: Several[str] | None = None
    methods: Several[str] | None = None
    pairwise: bool = False
    at: Several[ComparedAt] = ["final"]  # noqa: RUF012
    object: str | None = None
    level: Literal["objects", "groups"] = "objects"
    permutations: Count = 9999
    seed: Natural = 0

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if (self.object is None) == (self.test == "ttest"):
            raise ValueError("a ttest needs 'object', and the other tests, which take whole profiles, have none.")
        if self.object and self.level == "groups":
            raise ValueError("'level' does not apply to a ttest. Name the group as its 'object'.")
        if self.test == "trajectory" and self.at != ["final"]:
            raise ValueError("'at' does not apply to a trajectory test, which covers every step.")
        return self


class PrimaryTest(Settings):
    """The one test of a study that is not corrected for the others.

    Attributes:
        comparison: A name under `comparisons`.
        method: One of its methods. The default is the first.
        within: One of its `within`. The default is the first.
    """

    comparison: str
    method: str | None = None
    within: str | None = None


def _named_alone(value: object) -> object:
    return {"comparison": value} if isinstance(value, str | int) else value


Primary = Annotated[PrimaryTest, BeforeValidator(_named_alone), str]  # `str` has a name such as `no` read as text


class Contrast(NamedTuple):
    """One test: one row of a table under stats/."""

    comparison: str
    settings: Comparison
    within: str
    groups: tuple[str, ...]
    method: str
    at: str  # a ComparedAt, or "untrained" for the negative control
    primary: bool = False  # the study's primary test, or its control

    @property
    def role(self) -> str:
        """Whether it is the `primary` test, a `secondary` one or a `control`."""
        return "control" if self.at == "untrained" else "primary" if self.primary else "secondary"
