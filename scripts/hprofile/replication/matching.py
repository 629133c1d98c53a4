"""Finding the papers' figures and claims in a config: which of its studies and files stand for each."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hprofile.analyses import catalog
from hprofile.config.base import Settings
from hprofile.config.custom import CustomEnvironment
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.errors import HProfileError
from hprofile.layout import Layout
from hprofile.replication import papers
from hprofile.storage.records import Files, ResultFile

_OF_SINGLE_AGENTS = {"previews", "neurons", "sensitivity"}  # a figure made of these shows agents one by one, by name
_MEASURES_READ = {"order": "order.csv", "choice_follows_attention": "ball_test.csv", "small_dataset": "sensitivity"}


class Source(NamedTuple):
    """All that a job needs to read one selection. The first four are `Results`' arguments."""

    config: dict[str, Any]
    files: Files
    environments: list[str]
    methods: list[str]
    algorithms: list[str]
    learned: dict[str, tuple[str, float]]  # by environment: a measure, and what it has to exceed
    scale: str
    departures: str
    designed: bool  # whether a game was designed to have the effect


def _matching(entries: Mapping[str, Settings], wanted: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Name the first entry that has the settings of each one that is wanted."""
    return {
        ours: name
        for ours, settings in wanted.items()
        for name, entry in reversed(list(entries.items()))
        if not isinstance(entry, CustomEnvironment)
        and all(getattr(entry, key, None) == value for key, value in settings.items())
    }


def _in_study(layout: Layout, name: str, part: papers.Selection, needs: list[str], products: list[str]) -> Source:
    config, study, setups = layout.config, layout.config.studies[name], papers.setups()
    games = {key: setups.environments[key] for key in part.environments}
    environments = _matching(
        {key: config.environments[key] for key in study.environments}, {k: v.settings for k, v in games.items()}
    )
    methods = _matching(config.methods_of(study), {key: setups.methods[key] for key in part.methods})
    trained = {key: config.algorithms[key] for key in study.algorithms if key in config.algorithms}
    algorithms = _matching(trained, {key: {"type": key} for key in part.algorithms or ()})
    # A figure shows the environments that there are, unless it compares them. A claim is about all of them.
    some_will_do = isinstance(part, papers.Panel) and environments and not {"anosim.csv", "ttest.csv"} & set(needs)
    lacking = [
        *(f"the environment {key}" for key in part.environments if key not in environments and not some_will_do),
        *(f"the algorithm {key}" for key in part.algorithms or () if key not in algorithms),
        *(f"the method {key}" for key in part.methods if key not in methods and needs != ["screenshots"]),
        *(f"`{key}`" for kind in (*products, *needs) if (key := catalog.missing_key(study, kind))),
        *(f"the hypothesis {key}" for key in [part.hypothesis] if key and key not in study.hypotheses),
    ]
    if lacking:
        raise HProfileError(f"its study {name!r} lacks {', '.join(dict.fromkeys(lacking))}")
    chosen, shown = list(algorithms.values()) or study.algorithms, list(environments.values())
    files = {
        kind: [file for file in listed if _is_shown(file, chosen, [*methods.values()], part.hypothesis)]
        for kind, listed in layout.files(name, needs, shown).items()
    }
    learned = {environments[key]: (game.measure, game.learned) for key, game in games.items() if key in environments}
    absent = [key for key in part.environments if key not in environments]
    single = set(needs) <= _OF_SINGLE_AGENTS
    scale = _scale(config, study, part, shown, chosen, single) + f", without {' and '.join(absent)}" * bool(absent)
    departures = ", ".join(dict.fromkeys(_departures(config, part, shown, chosen, [*methods.values()])))
    designed = any(config.environments[key].is_designed for key in shown)
    return Source(
        config.for_study(name), files, shown, [*methods.values()], chosen, learned, scale, departures, designed
    )


def _is_shown(file: ResultFile, algorithms: list[str], methods: list[str], hypothesis: str | None) -> bool:
    if file.agent and file.agent.algorithm not in algorithms:
        return False
    return file.method in ("", *methods) and (not hypothesis or file.part in ("", hypothesis))


def _span(numbers: list[int]) -> str:
    return " to ".join(f"{number:,}" for number in dict.fromkeys([min(numbers), max(numbers)]))


def _scale(
    config: Config, study: Study, part: papers.Selection, environments: list[str], algorithms: list[str], single: bool
) -> str:
    groups = [study.members(environment, algorithm) for environment in environments for algorithm in algorithms]
    steps = [config.steps(group[0])[-1] for group in groups if group] or [0]
    full = papers.setups().studies[part.study]
    if single:
        return f"single agents, for {_span(steps)} steps (paper scale: {full.steps:,})"
    return (
        f"n = {_span([len(group) for group in groups])} a group, for {_span(steps)} steps"
        f" (paper scale: {full.agents}, for {full.steps:,})"
    )


def _departures(
    config: Config, part: papers.Selection, environments: list[str], algorithms: list[str], methods: list[str]
) -> Iterator[str]:
    """Yield the larger ways in which these agents and methods are not the paper's."""
    for name in algorithms:
        if name in config.imported:
            yield "imported agents"
            continue
        algorithm = config.algorithms[name]
        if papers.setups().studies[part.study].algorithm not in (None, algorithm.type):
            yield algorithm.type.upper()
        if algorithm.network not in ("nature", "visuomotor"):
            yield f"the {algorithm.network} network"
    for name in environments:
        if config.environments[name].is_designed:
            yield "a game that is designed to have the effect"
            continue
        changed = config.environments[name].model_dump(exclude_defaults=True, exclude={"id", "moving", "swap_colours"})
        yield from (f"another {key}" for key in changed)
    for method in map(config.method, methods):
        changed = method.model_dump(exclude_defaults=True, exclude={"type", "dataset", "maps", "engine", "seed"})
        yield from (f"another {key} of {method.type}" for key in changed)


def _find(layout: Layout, part: papers.Selection, needs: list[str], *products: str) -> Source:
    """Find a selection in the study of that name, or else in the first of its stand-ins that has what is needed."""
    names = [name for name in (part.study, *papers.setups().studies[part.study].also) if name in layout.config.studies]
    problems = [f"it has no study {part.study!r}"] * (part.study not in names)
    for name in names:
        try:
            return _in_study(layout, name, part, needs, list(products))
        except HProfileError as error:
            problems.append(str(error))
    raise HProfileError(", and ".join(problems[:2]))


def panels(layout: Layout, target: str) -> list[list[tuple[dict[str, Any], Source]]]:
    """List a figure's panels row by row, each with its source."""

    def source(panel: papers.Panel) -> Source:
        if panel.table:
            return _find(layout, panel, [f"{panel.table}.csv"])
        figure = catalog.built_in_figure(str(panel.figure))
        return _find(layout, panel, list(figure.needs), f"{panel.figure}.png")

    try:
        return [[(panel.plain(), source(panel)) for panel in row] for row in papers.targets()[target].rows]
    except HProfileError as error:
        raise HProfileError(
            f"{target} cannot be made from the config {layout.config.name!r}: {error}. configs/paper.yaml has all that"
            " it needs."
        ) from None


def possible_targets(layout: Layout) -> list[str]:
    """Name the papers' figures that the config has the studies for."""
    possible = []
    for target in papers.targets():
        with suppress(HProfileError):
            panels(layout, target)
            possible.append(target)
    return possible


def evidence(layout: Layout) -> dict[str, tuple[dict[str, Any], list[Source] | str]]:
    """Give each claim with its source and that of its `minus`, or with the reason why it has none."""
    found: dict[str, tuple[dict[str, Any], list[Source] | str]] = {}
    for name, claim in papers.claims().items():
        measure = claim.measure
        read = f"{measure['table']}.csv" if "table" in measure else _MEASURES_READ.get(measure["type"])
        parts = [claim, claim.model_copy(update=claim.minus)] if claim.minus else [claim]
        try:
            found[name] = (
                claim.plain(),
                [_find(layout, part, ["trajectories", *filter(None, [read])]) for part in parts],
            )
        except HProfileError as error:
            found[name] = claim.plain(), f"The config does not cover it: {error}."
    return found


def sources_in(found: Mapping[str, tuple[Any, list[Source] | str]]) -> list[Source]:
    """List the sources of all claims that have any."""
    return [source for _, sources in found.values() if not isinstance(sources, str) for source in sources]
