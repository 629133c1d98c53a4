"""An entry under `studies`: a grid of agents and methods, and what to test on it."""

import itertools
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hprofile.config.ball_test import BallTest
from hprofile.config.base import Name, Seeds, Settings, Several, Switch
from hprofile.config.checks import AnyChecks, Checks, PerturbationTest
from hprofile.config.collection import Sampling
from hprofile.config.comparisons import Comparison, Contrast, Primary
from hprofile.config.hypotheses import AnyHypothesis
from hprofile.config.reliance import Reliance


class AgentName(NamedTuple):
    environment: str
    algorithm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.environment}/{self.algorithm}/seed_{self.seed}"


class Dataset(Sampling):
    """The constant dataset's sources are named, so that adding a seed or an algorithm leaves it as it is."""

    algorithm: str
    seeds: Seeds
    agents: Several[Literal["untrained", "trained"]] = ["untrained", "trained"]  # noqa: RUF012


class Study(Settings):
    description: str = ""
    environments: Several[Name]
    algorithms: Several[Name]
    seeds: Seeds
    methods: Several[Name] = ["lrp"]  # noqa: RUF012
    dataset: Dataset
    object_groups: dict[Name, Several[str]] = {}  # noqa: RUF012
    comparisons: dict[Name, Comparison] = {}  # noqa: RUF012
    primary: Primary | None = None
    checks: AnyChecks = Checks()
    perturbation_test: PerturbationTest | None = None
    ball_test: Switch[BallTest] = None
    hypotheses: dict[Name, AnyHypothesis] = {}  # noqa: RUF012
    reliance: Switch[Reliance] = None

    def turned_on(self) -> set[str]:
        """The keys that are set, the checks and the kinds of test: what the catalog's entries can require."""
        tests = (comparison.test for comparison in self.comparisons.values())
        return {"learning", *(key for key, value in self if value), *self.checks.enabled(), *tests}

    def agents(self, environments: list[str] | None = None, seeds: list[int] | None = None) -> list[AgentName]:
        grid = itertools.product(environments or self.environments, self.algorithms, seeds or self.seeds)
        return [AgentName(*agent) for agent in grid]

    def group(self, agent: AgentName) -> str:
        """An agent's group is named after whatever varies in the study."""
        if len(self.algorithms) == 1:
            return agent.environment
        return agent.algorithm if len(self.environments) == 1 else f"{agent.environment}/{agent.algorithm}"

    def axes(self, comparison: Comparison) -> tuple[list[str], list[str]]:
        """What the study offers as the comparison's `groups`, and as its `within`."""
        by_environment = comparison.by == "environment"
        return (self.environments, self.algorithms) if by_environment else (self.algorithms, self.environments)

    def contrasts(self) -> Iterator[Contrast]:
        """Every test of the study, each followed by its negative control."""
        for name, comparison in self.comparisons.items():
            groups, strata = self.axes(comparison)
            groups, strata = comparison.groups or groups, comparison.within or strata
            methods = comparison.methods or self.methods
            sets = itertools.combinations(groups, 2) if comparison.pairwise else [tuple(groups)]
            primary = None
            if self.primary and self.primary.comparison == name:
                primary = self.primary.within or strata[0], self.primary.method or methods[0]
            for within, method, compared, at in itertools.product(strata, methods, sets, [*comparison.at, "untrained"]):
                chosen = (within, method) == primary and at in (comparison.at[0], "untrained")
                yield Contrast(name, comparison, within, compared, method, at, chosen)
