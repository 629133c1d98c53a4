"""A whole config file."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hprofile.config.algorithms import AnyAlgorithm
from hprofile.config.base import Count, Name, NaturalOrAll, Settings
from hprofile.config.environments import AnyEnvironment, Environment
from hprofile.config.imported import AnyImport, Import, Imported
from hprofile.config.methods import AnyMethod, Method, method_from_arguments
from hprofile.config.sampling import Evaluation
from hprofile.config.study import AgentName, Study
from hprofile.config.training import Training
from hprofile.registry import ALGORITHMS, METHODS, Registry

SWAPPED = "_swapped"  # ends the name of the folder of datasets that are drawn for odd seeds
_NAMING = ("environments", "studies")


def _typed_by_name(registry: Registry) -> BeforeValidator:
    """Let an entry that is called `ppo` or `lrp` leave out its `type`."""

    def complete(entries: object) -> object:
        if not isinstance(entries, Mapping):
            return entries or {}
        return {
            name: {"type": name, **(entry or {})}
            if name in registry.entries and isinstance(entry, Mapping | None)
            else entry
            for name, entry in entries.items()
        }

    return BeforeValidator(complete)


class Config(Settings):
    """A whole config, with the questions about it that need more than one of its sections.

    Attributes:
        name: Results go to `results/<name>/`.
        description: Text that the report shows.
        device: Where agents train: `cpu`, `cuda`, `cuda:1`, or `auto` for a GPU if the machine that starts the run has
            one. CUDA is untested. Everything else runs on the CPU.
        threads: The threads of each training job, whatever `--cores` is, since their number changes the rounding.
        keep_checkpoints: How many of each trained agent's checkpoints are kept once they are profiled. The default is
            all.
        on_environment_change: What a run does if an environment has changed since agents were trained in it: `stop`,
            `keep` those agents, or `retrain` them.
        environments: The environments, by name. An entry is an id, or a mapping with an id and options.
        algorithms: The ways to train, by name. An entry that is called after its `type`, such as `ppo`, needs none.
        imported: Groups of agents that were trained elsewhere, by name. An entry is a path, or a mapping.
        methods: Saliency methods with their options, by name. A study can also name a built-in one that has no entry.
        evaluation: The episodes that evaluate each checkpoint.
        studies: The studies, by name. They share the agents that they have in common.
    """

    name: Name
    description: str = ""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    threads: Count = 1
    keep_checkpoints: NaturalOrAll = Field(default=None, exclude=True)
    on_environment_change: Literal["stop", "keep", "retrain"] = Field(default="stop", exclude=True)
    environments: dict[Name, AnyEnvironment]
    algorithms: Annotated[dict[Name, AnyAlgorithm], _typed_by_name(ALGORITHMS)] = {}  # noqa: RUF012
    imported: Annotated[dict[Name, AnyImport], BeforeValidator(lambda entries: entries or {})] = {}  # noqa: RUF012
    methods: Annotated[dict[Name, AnyMethod], _typed_by_name(METHODS)] = {}  # noqa: RUF012
    evaluation: Evaluation = Evaluation()
    studies: Annotated[dict[Name, Study], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _shifted_by_name(cls, values: Any) -> Any:
        """Replace a study's `shifted` by the entry under `environments` that it names."""
        if not isinstance(values, Mapping) or not all(isinstance(values.get(key), Mapping) for key in _NAMING):
            return values
        entries, studies = (dict(values[key]) for key in _NAMING)
        for name, study in studies.items():
            if isinstance(study, Mapping) and isinstance(study.get("shifted"), str):
                studies[name] = {**study, "shifted": entries.get(study["shifted"], study["shifted"])}
        return {**values, "studies": studies}

    @model_validator(mode="after")
    def _studies_know_the_imported(self) -> Self:
        for study in self.studies.values():
            used = [name for name in self._named_by(study) if name in self.imported]
            study._imported = {
                name: [AgentName(run.environment, name, run.seed) for run in self.imported[name].runs] for name in used
            }
        return self

    @staticmethod
    def _named_by(study: Study) -> list[str]:
        return [*study.algorithms, *(study.dataset.algorithm or ())]

    def training(self, agent: AgentName) -> Training:
        """Return the settings of an agent that hprofile trains."""
        environment = self.environments[agent.environment].for_seed(agent.seed)
        return Training(environment=environment, algorithm=self.algorithms[agent.algorithm], seed=agent.seed)

    def imported_run(self, agent: AgentName) -> Imported:
        """Return the settings of an imported agent."""
        group = self.imported[agent.algorithm]
        run = next(run for run in group.runs if (run.environment, run.seed) == (agent.environment, agent.seed))
        environment = self.environments[run.environment].for_seed(run.seed)
        return Imported.model_validate(dict(run) | group.loading | {"environment": environment})

    def origin(self, agent: AgentName) -> Training | Imported:
        """Return everything that decides an agent's weights, whether it is trained or imported."""
        return self.imported_run(agent) if agent.algorithm in self.imported else self.training(agent)

    def steps(self, agent: AgentName) -> list[int]:
        """List the steps of an agent's checkpoints. An imported agent's need not start at 0."""
        if agent.algorithm in self.imported:
            return self.imported_run(agent).steps
        return self.algorithms[agent.algorithm].grid()

    def scored(self, study: Study, environment: str) -> bool:
        """Return whether the study evaluates its agents in this environment."""
        return study.scores and self.environments[environment].playable

    def is_geometric(self, study: Study) -> bool:
        """Return whether the study's checkpoints are better shown on a logarithmic axis."""
        return all(
            all(_look_geometric(run.steps) for run in self.imported[name].runs)
            if name in self.imported
            else self.algorithms[name].checkpoints.spacing == "geometric"
            for name in study.algorithms
        )

    def method(self, name: str) -> Method:
        """Return a method's settings. A built-in method with its defaults needs no entry."""
        return self.methods.get(name) or method_from_arguments(name, {})

    def methods_of(self, study: Study) -> dict[str, Method]:
        """Return the settings of the study's methods, by name."""
        return {name: self.method(name) for name in study.methods}

    def datasets(self, study: Study) -> dict[str, list[str]]:
        """Name the study's constant datasets, each with the environments that share it."""
        alike: dict[Hashable, list[str]] = {}
        for name in study.environments:
            alike.setdefault(self.environments[name].appearance, []).append(name)
        return {"+".join(names): names for names in alike.values()}

    def samples(self, study: Study) -> int:
        """Return the size of each of the study's datasets."""
        return study.dataset.size(self.environments[name] for name in study.environments)

    def dataset_of(self, study: Study, environment: str) -> str:
        """Name the constant dataset of one of the study's environments."""
        return next(name for name, sharing in self.datasets(study).items() if environment in sharing)

    def dataset_folder(self, agent: AgentName, folder: str = "datasets") -> str:
        """Name the folder of a dataset as this agent sees it. With swapped colours, the same states are drawn again."""
        environment = self.environments[agent.environment]
        return folder + SWAPPED * (environment.for_seed(agent.seed) != environment.for_seed(0))

    def dataset_environment(self, study: Study, dataset: str, folder: str) -> Environment:
        """Return the environment that draws a dataset's frames, in the usual or the swapped colours."""
        return self.environments[self.datasets(study)[dataset][0]].for_seed(int(folder.endswith(SWAPPED)))

    def object_groups(self, study: Study) -> dict[str, str]:
        """Map each object to its group. The study's groups override the environments', and other objects are alone."""
        environments = [self.environments[name] for name in study.environments]
        found = {name: name for environment in environments for name in environment.objects}
        for groups in (environment.default_groups for environment in environments):
            found |= {name: group for group in groups if group not in study.object_groups for name in groups[group]}
        return found | {name: group for group, members in study.object_groups.items() for name in members}

    def sources(self, study: Study, dataset: str) -> list[AgentName]:
        """List the agents whose rollouts a dataset comes from. A ready dataset has none."""
        runnable = [name for name in self.datasets(study)[dataset] if self.environments[name].playable]
        grid = itertools.product(runnable, study.dataset.algorithm or study.algorithms)
        return [agent for cell in grid for agent in study.members(*cell, study.dataset.seeds)]

    def for_study(self, name: str) -> dict[str, Any]:
        """Return the config of one study with only what that uses, so that editing another does not rerun it."""
        study = self.studies[name]
        used = self._named_by(study)
        return {
            "name": self.name,
            "environments": {key: self.environments[key].plain() for key in study.environments},
            "algorithms": {key: self.algorithms[key].plain() for key in used if key in self.algorithms},
            "imported": {key: _restricted(self.imported[key], study).plain() for key in used if key in self.imported},
            "methods": {key: method.plain() for key, method in self.methods_of(study).items()},
            "evaluation": self.evaluation.plain(),
            "studies": {name: study.plain() | {"description": ""}},
        }

    def constant_methods(self, study: Study) -> list[str]:
        """Name the study's methods that explain its constant dataset."""
        return [name for name, method in self.methods_of(study).items() if method.dataset == "constant"]


def _look_geometric(steps: list[int]) -> bool:
    """Return whether most of five or more steps lie in the first fifth of the run."""
    return len(steps) > 4 and steps[len(steps) // 2] < steps[-1] / 5


def _restricted(group: Import, study: Study) -> Import:
    runs = [run for run in group.runs if run.environment in study.environments]
    return group.model_copy(update={"runs": runs or group.runs})
