"""An entry under `studies`: a grid of agents and methods, and what to test on it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, SerializeAsAny

from hprofile.config.analyses import OWN_KEYS, parse_checks, settings_of
from hprofile.config.base import Name, S, Seeds, Settings, Several, Switch, omit_if_default
from hprofile.config.comparisons import Comparison, Contrast, Primary
from hprofile.config.environments import AnyEnvironment
from hprofile.config.sampling import DatasetSettings


class AgentName(NamedTuple):
    """The three things that tell a config's agents apart. As text it is the agent's folder."""

    environment: str
    algorithm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.environment}/{self.algorithm}/seed_{self.seed}"


class Study(Settings):
    """A grid of environments, algorithms, seeds and methods, with its comparisons and analyses.

    Attributes:
        description: Text that the report shows.
        environments: Names under `environments`.
        algorithms: Names under `algorithms` or `imported`.
        seeds: The seeds to train, as a list or a count: 3 is [0, 1, 2]. Imported agents bring their own.
        methods: Names under `methods`, or built-in methods. The first is the one that is drawn over frames. With ONNX
            files the default is `swap`.
        dataset: Whose rollouts the labeled samples come from.
        scores: Whether the checkpoints are evaluated, which gives their returns.
        object_groups: Objects that are also profiled together, as in `{balls: [B1, B2]}`.
        comparisons: The tests between groups, by name.
        primary: The comparison that is not corrected for the others, by its name or as a mapping.
        checks: A list of checks, or a mapping from checks to their options.
        perturbation_test: The returns with some objects recoloured or hidden.
        ball_test: Which ball a Custom Pong agent goes for. `true` turns it on.
        hypotheses: Counterfactual tests in an Atari game, by name.
        reliance: Which objects each agent needs, by ablation. `true` turns it on.
        shifted: A second environment with the same objects, in which the agents are tested but not trained. It is a
            name under `environments`, or an entry like those.
    """

    description: str = ""
    environments: Several[Name]
    algorithms: Several[Name]
    seeds: Seeds = omit_if_default([])
    methods: Several[Name] = ["lrp"]  # noqa: RUF012
    dataset: DatasetSettings = DatasetSettings()
    scores: bool = True
    object_groups: dict[Name, Several[str]] = {}  # noqa: RUF012
    comparisons: dict[Name, Comparison] = {}  # noqa: RUF012
    primary: Primary | None = None
    checks: Annotated[dict[str, SerializeAsAny[Settings]], BeforeValidator(parse_checks)] = {}  # noqa: RUF012
    perturbation_test: Annotated[SerializeAsAny[Settings], settings_of("perturbation_test")] | None = None
    ball_test: Switch[Annotated[Settings, settings_of("ball_test")]] = None
    hypotheses: dict[Name, Annotated[SerializeAsAny[Settings], settings_of("hypotheses")]] = {}  # noqa: RUF012
    reliance: Switch[Annotated[Settings, settings_of("reliance")]] = None
    shifted: AnyEnvironment | None = omit_if_default(None)

    named_by_algorithm: bool = omit_if_default(False)  # whether a lone group is named by algorithm, not environment
    derived = ("named_by_algorithm",)
    _imported: Mapping[str, Sequence[AgentName]] = {}  # the config's, by group

    @property
    def analyses(self) -> dict[str, Any]:
        """The settings of each analysis that the study turns on, by its name."""
        return self.checks | {key: getattr(self, key) for key in OWN_KEYS if getattr(self, key)}

    def key_of(self, analysis: str) -> str:
        """Return the place of an analysis in the study, as a message names it."""
        return f"checks.{analysis}" if analysis in self.checks else analysis

    def options(self, model: type[S]) -> S:
        """Return the study's settings of the analysis that has this model."""
        (settings,) = (settings for settings in self.analyses.values() if type(settings) is model)
        return settings

    def members(self, environment: str, algorithm: str, seeds: Sequence[int] | None = None) -> list[AgentName]:
        """List the agents of one group. An imported group has its own seeds, and an algorithm can be given any."""
        if algorithm not in self._imported:
            return [AgentName(environment, algorithm, seed) for seed in seeds or self.seeds]
        found = (agent for agent in self._imported[algorithm] if agent.environment == environment)
        return [agent for agent in found if not seeds or agent.seed in seeds]

    def agents(self, environments: list[str] | None = None, seeds: list[int] | None = None) -> list[AgentName]:
        """List the study's agents, or those of some environments and seeds."""
        grid = itertools.product(environments or self.environments, self.algorithms)
        return [agent for cell in grid for agent in self.members(*cell) if not seeds or agent.seed in seeds]

    def first_agents(self, environments: list[str] | None = None) -> list[AgentName]:
        """List the first agent of each group."""
        grid = itertools.product(environments or self.environments, self.algorithms)
        return [agent for cell in grid for agent in self.members(*cell)[:1]]

    def group(self, agent: AgentName) -> str:
        """Name an agent's group after whatever varies in the study."""
        if len(self.algorithms) == 1 and not self.named_by_algorithm:
            return agent.environment
        return agent.algorithm if len(self.environments) == 1 else f"{agent.environment}/{agent.algorithm}"

    def axes(self, comparison: Comparison) -> tuple[list[str], list[str]]:
        """Return what the study offers as the comparison's `groups`, and as its `within`."""
        by_environment = comparison.by == "environment"
        return (self.environments, self.algorithms) if by_environment else (self.algorithms, self.environments)

    def contrasts_of(self, test: str) -> list[Contrast]:
        """List the contrasts that use one kind of test, in the order of that test's table."""
        return [contrast for contrast in self.contrasts() if contrast.settings.test == test]

    def contrasts(self) -> Iterator[Contrast]:
        """Yield every test of the study, each followed by its negative control."""
        for name, comparison in self.comparisons.items():
            groups, strata = self.axes(comparison)
            groups, strata = comparison.groups or groups, comparison.within or strata
            methods = comparison.methods or self.methods
            sets = list(itertools.combinations(groups, 2)) if comparison.pairwise else [tuple(groups)]
            primary = None
            if self.primary and self.primary.comparison == name:
                primary = self.primary.within or strata[0], self.primary.method or methods[0]
            elif len(self.comparisons) == len(strata) == len(methods) == len(sets) == len(comparison.at) == 1:
                primary = strata[0], methods[0]  # a study's only test needs no naming
            for within, method, compared, at in itertools.product(strata, methods, sets, [*comparison.at, "untrained"]):
                chosen = (within, method) == primary and at in (comparison.at[0], "untrained")
                yield Contrast(name, comparison, within, compared, method, at, chosen)
