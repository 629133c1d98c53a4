"""An entry under `studies`: a grid of agents and methods, and what to test on it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from hprofile.config.ball_test import BallTest
from hprofile.config.base import Name, Seeds, Settings, Several, Switch
from hprofile.config.checks import AnyChecks, Checks, PerturbationTest
from hprofile.config.collection import Sampling
from hprofile.config.comparisons import Comparison, Contrast, Primary
from hprofile.config.hypotheses import Hypothesis
from hprofile.config.reliance import Reliance


class AgentName(NamedTuple):
    environment: str
    algorithm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.environment}/{self.algorithm}/seed_{self.seed}"


class Dataset(Sampling):
    """The constant dataset's sources are named, so that adding a seed or an algorithm leaves it as it is."""

    algorithm: Several[str] | None = None  # with imported agents, by default all of the study's
    seeds: Seeds | None = None  # of imported agents, by default all
    agents: Several[Literal["first", "untrained", "trained"]] = ["first", "trained"]  # noqa: RUF012


class Study(Settings):
    description: str = ""
    environments: Several[Name]
    algorithms: Several[Name]  # and groups of imported agents
    seeds: Seeds = Field(default=[], exclude_if=lambda seeds: not seeds)  # to train
    methods: Several[Name] = ["lrp"]  # noqa: RUF012
    dataset: Dataset = Dataset()
    scores: bool = True
    object_groups: dict[Name, Several[str]] = {}  # noqa: RUF012
    comparisons: dict[Name, Comparison] = {}  # noqa: RUF012
    primary: Primary | None = None
    checks: AnyChecks = Checks()
    perturbation_test: PerturbationTest | None = None
    ball_test: Switch[BallTest] = None
    hypotheses: dict[Name, Hypothesis] = {}  # noqa: RUF012
    reliance: Switch[Reliance] = None

    _imported: Mapping[str, Sequence[AgentName]] = {}  # the config's, by group

    def turned_on(self) -> set[str]:
        """The keys that are set, the checks and the kinds of test: what the catalog's entries can require."""
        tests = (comparison.test for comparison in self.comparisons.values())
        analyses = (name for hypothesis in self.hypotheses.values() for name in hypothesis.analyses)
        return {"learning", *(key for key, value in self if value), *self.checks.enabled(), *tests, *analyses}

    def members(self, environment: str, algorithm: str, seeds: Sequence[int] | None = None) -> list[AgentName]:
        """An imported group has the seeds that it has. An algorithm can be trained with any."""
        if algorithm not in self._imported:
            return [AgentName(environment, algorithm, seed) for seed in seeds or self.seeds]
        found = (agent for agent in self._imported[algorithm] if agent.environment == environment)
        return [agent for agent in found if not seeds or agent.seed in seeds]

    def agents(self, environments: list[str] | None = None, seeds: list[int] | None = None) -> list[AgentName]:
        grid = itertools.product(environments or self.environments, self.algorithms)
        return [agent for cell in grid for agent in self.members(*cell) if not seeds or agent.seed in seeds]

    def first_agents(self, environments: list[str] | None = None) -> list[AgentName]:
        """One of each group."""
        grid = itertools.product(environments or self.environments, self.algorithms)
        return [agent for cell in grid for agent in self.members(*cell)[:1]]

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
