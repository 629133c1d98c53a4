"""A study's `comparisons`, and the tests that they stand for."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, model_validator

from hprofile.config.base import Count, Natural, Settings, Several

Moment = Literal["final", "matched"]


class Comparison(Settings):
    """An entry under `comparisons`: which groups are compared, by which test, and when."""

    test: Literal["anosim", "ttest", "trajectory"]
    by: Literal["environment", "algorithm"]  # what tells the groups apart
    groups: Several[str] | None = None  # by default all that the study has
    within: Several[str] | None = None  # one test in each of these: algorithms if `by: environment`, and so on
    methods: Several[str] | None = None
    pairwise: bool = False  # test each pair of groups, in place of all at once
    at: Several[Moment] = ["final"]  # noqa: RUF012
    object: str | None = None  # or group of objects, whose share a t-test compares
    level: Literal["objects", "groups"] = "objects"  # of the profiles that the other tests take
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
    """The one test of a study that is not corrected for the others."""

    comparison: str
    method: str | None = None  # by default the comparison's first, as for `within` and `at`
    within: str | None = None


def _named_alone(value: Any) -> Any:
    return {"comparison": value} if isinstance(value, str | int) else value


Primary = Annotated[PrimaryTest, BeforeValidator(_named_alone), str]  # `str` has a name such as `no` read as text


class Contrast(NamedTuple):
    """One test: one row of a table under stats/."""

    comparison: str
    settings: Comparison
    within: str
    groups: tuple[str, ...]
    method: str
    at: str  # a Moment, or "untrained" for the negative control
    primary: bool = False  # the study's primary test, or its control

    @property
    def role(self) -> str:
        """Whether it is the `primary` test, a `secondary` one or a `control`."""
        return "control" if self.at == "untrained" else "primary" if self.primary else "secondary"
