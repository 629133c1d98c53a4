"""A whole config file."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hprofile.config.algorithms import AnyAlgorithm
from hprofile.config.base import Count, CountOrAll, Name, Natural, Settings
from hprofile.config.environments import AnyEnvironment
from hprofile.config.methods import AnyMethod, Method, method_from_arguments
from hprofile.config.study import AgentName, Study
from hprofile.config.training import Training
from hprofile.registry import ALGORITHMS, METHODS, Registry


def _typed_by_name(registry: Registry) -> BeforeValidator:
    """An entry called `ppo` or `lrp` need not repeat that as its `type`."""

    def complete(entries: Any) -> Any:
        if not isinstance(entries, Mapping):
            return entries or {}
        return {
            name: {"type": name, **(entry or {})}
            if name in registry.entries and isinstance(entry, Mapping | None)
            else entry
            for name, entry in entries.items()
        }

    return BeforeValidator(complete)


class Evaluation(Settings):
    episodes: Annotated[Count, Field(ge=2)] = 10  # full games at each checkpoint; one would give no error
    max_steps: Count = 27_000  # a game is cut off here; ALE's own limit of 108,000 frames
    checkpoints: CountOrAll = None
    seed: Natural = 0


class Config(Settings):
    name: Name
    description: str = ""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    threads: Count = 1  # of each training job
    environments: dict[Name, AnyEnvironment]
    algorithms: Annotated[dict[Name, AnyAlgorithm], _typed_by_name(ALGORITHMS)]
    methods: Annotated[dict[Name, AnyMethod], _typed_by_name(METHODS)] = {}  # noqa: RUF012
    evaluation: Evaluation = Evaluation()
    studies: Annotated[dict[Name, Study], Field(min_length=1)]

    def training(self, agent: AgentName) -> Training:
        environment, algorithm = self.environments[agent.environment], self.algorithms[agent.algorithm]
        return Training(environment=environment, algorithm=algorithm, seed=agent.seed)

    def method(self, name: str) -> Method:
        """A built-in method with its defaults needs no entry."""
        return self.methods.get(name) or method_from_arguments(name, {})

    def methods_of(self, study: Study) -> dict[str, Method]:
        return {name: self.method(name) for name in study.methods}

    def datasets(self, study: Study) -> dict[str, list[str]]:
        """The study's constant datasets, each with the environments that share it."""
        alike: dict[Hashable, list[str]] = {}
        for name in study.environments:
            alike.setdefault(self.environments[name].appearance, []).append(name)
        return {"+".join(names): names for names in alike.values()}

    def dataset_of(self, study: Study, environment: str) -> str:
        return next(name for name, sharing in self.datasets(study).items() if environment in sharing)

    def object_groups(self, study: Study) -> dict[str, str]:
        """Each object's group. The study's groups go before the environments' own, and any other object is alone."""
        environments = [self.environments[name] for name in study.environments]
        found = {name: name for environment in environments for name in environment.objects}
        for groups in (*(environment.default_groups for environment in environments), study.object_groups):
            found |= {name: group for group, members in groups.items() for name in members}
        return found

    def sources(self, study: Study, dataset: str) -> list[AgentName]:
        grid = itertools.product(self.datasets(study)[dataset], [study.dataset.algorithm], study.dataset.seeds)
        return [AgentName(*agent) for agent in grid]

    def narrowed(self, name: str) -> dict[str, Any]:
        """The config of one study with only what that uses, so that editing another does not rerun it."""
        study = self.studies[name]
        return {
            "name": self.name,
            "environments": {key: self.environments[key].plain() for key in study.environments},
            "algorithms": {key: self.algorithms[key].plain() for key in [*study.algorithms, study.dataset.algorithm]},
            "methods": {key: method.plain() for key, method in self.methods_of(study).items()},
            "evaluation": self.evaluation.plain(),
            "studies": {name: study.plain() | {"description": ""}},
        }

    def lrp_of(self, study: Study, named: str | None) -> str | None:
        """The method that an LRP check examines."""
        return named or next((name for name, method in self.methods_of(study).items() if method.type == "lrp"), None)


def dataset_pairs(methods: Mapping[str, Method]) -> list[tuple[str, str]]:
    """The constant and online methods that differ in nothing else."""
    options = {name: {**method.plain(), "dataset": None, "maps": None} for name, method in methods.items()}
    return [
        (a, b)
        for a, b in itertools.permutations(methods, 2)
        if (methods[a].dataset, methods[b].dataset) == ("constant", "online") and options[a] == options[b]
    ]
