"""How the agents of a study differ from those of the paper: in number, training, environment or method."""

from collections.abc import Iterable, Iterator, Sequence

from hprofile.analyses.perturbation_test.settings import PerturbationTest
from hprofile.config.environments import Environment
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.papers.replication import papers
from hprofile.sentences import listed

Groups = Sequence[Sequence[AgentName]]  # none of which is empty
Game = tuple[str, str]  # whose version it is, and its name


def _span(numbers: list[int]) -> str:
    return " to ".join(f"{number:,}" for number in dict.fromkeys([min(numbers), max(numbers)]))


def is_full_scale(config: Config, groups: Groups, full: papers.Scale) -> bool:
    """Return whether each group has as many agents as the paper's, which have trained for as long."""
    return all(len(group) >= full.agents and config.steps(group[0])[-1] >= full.steps for group in groups)


def scale(config: Config, groups: Groups, full: papers.Scale, single: bool) -> str:
    """Format the number of agents and their steps, beside the paper's. `single` is for a figure of single agents."""
    steps = [config.steps(group[0])[-1] for group in groups if group[0].algorithm not in config.imported]
    length = f", for {_span(steps)} steps" if steps else ""  # an imported agent's steps can be in any unit
    if single:
        return f"single agents{length} (paper scale: {full.steps:,})"
    sizes = _span([len(group) for group in groups])
    return f"n = {sizes} a group{length} (paper scale: {full.agents}, for {full.steps:,})"


def game(wanted: papers.PaperEnvironment, stand_in: Environment) -> Game:
    """Name the game that is really played in the place of one of the papers'."""
    if stand_in.is_designed:
        return "the redesigned", wanted.name
    return "MinAtar's" if getattr(stand_in, "is_minatar", False) else wanted.maker, wanted.name


def in_words(games: Iterable[Game]) -> str:
    """List games, as in `Atari's Pong and Breakout`."""
    names: dict[str, list[str]] = {}
    for maker, name in dict.fromkeys(games):
        names.setdefault(maker, []).append(name)
    return listed(f"{maker} {listed(some)}".strip() for maker, some in names.items())


def recolourings(study: Study, environments: Iterable[str], objects: Iterable[str]) -> list[str]:
    """Name the study's conditions that give just these objects another colour. Hiding them is another experiment."""
    test = study.perturbation_test
    if not isinstance(test, PerturbationTest):
        return []
    return [
        name
        for environment in environments
        for name, condition in test.conditions_of(environment).items()
        if not condition.hide and set(condition.objects) == set(objects)
    ]


def departures(config: Config, groups: Groups, full: papers.Scale, methods: Sequence[str], shows_agents: bool) -> str:
    """Describe the larger ways in which these agents, their environments and these methods are not the paper's."""
    found = [
        *(text for group in groups if shows_agents for text in _of_training(config, group[0].algorithm, full)),
        *(text for group in groups for text in _of_environment(config, group[0].environment)),
        *(text for name in methods for text in _of_method(config, name)),
    ]
    return ", ".join(dict.fromkeys(found))


def _of_training(config: Config, name: str, full: papers.Scale) -> Iterator[str]:
    if name in config.imported:
        yield "imported agents"
        return
    algorithm = config.algorithms[name]
    if full.algorithm not in (None, algorithm.type):
        yield "agents taught by imitation" if algorithm.type == "dagger" else algorithm.type.upper()
    if algorithm.network not in ("nature", "visuomotor"):
        yield f"the {algorithm.network} network"
    stated = full.recipes.get(algorithm.type, {})
    if any(algorithm.plain().get(key) != value for key, value in stated.items()):
        yield "other hyperparameters"


def _of_environment(config: Config, name: str) -> Iterator[str]:
    environment = config.environments[name]
    if environment.is_designed:
        yield "a game that is designed to have the effect"
    elif getattr(environment, "is_minatar", False):
        yield "MinAtar's game (in which objects are hidden and not recoloured)"
    elif environment.game != environment.id:
        yield "their own preprocessing"
    else:
        changed = environment.model_dump(exclude_defaults=True, exclude={"id", "moving", "swap_colours"})
        yield from (f"the option {key}" if value is True else f"another {key}" for key, value in changed.items())


def _of_method(config: Config, name: str) -> Iterator[str]:
    method = config.method(name)
    changed = method.model_dump(exclude_defaults=True, exclude={"type", "dataset", "maps", "engine", "seed"})
    if changed:
        yield f"other settings of {method.type} ({', '.join(changed)})"
