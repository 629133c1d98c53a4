"""Finding the papers' figures and claims in a config: which of its studies and files stand for each."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hprofile.analyses import catalog
from hprofile.analyses.counterfactuals.settings import hypotheses_of
from hprofile.config.base import Settings
from hprofile.config.custom import CustomEnvironment
from hprofile.config.root import Config
from hprofile.config.study import Study
from hprofile.errors import HProfileError
from hprofile.layout import Layout
from hprofile.papers.replication import papers, setting
from hprofile.papers.replication.setting import Game, Groups
from hprofile.sentences import listed
from hprofile.storage.records import Files, ResultFile

_OF_SINGLE_AGENTS = {"previews", "neurons", "sensitivity"}  # a figure made of these shows agents one by one, by name
_MEASURES_READ = {
    "order": "order.csv",
    "choice_follows_attention": "ball_test.csv",
    "recoloured": "perturbations.csv",
    "small_dataset": "sensitivity",
}


class Match(NamedTuple):
    """The agents and files that stand for a part of a paper's study. The first four are `Results`' arguments."""

    config: dict[str, Any]
    files: Files
    environments: list[str]
    methods: list[str]
    algorithms: list[str]
    learned: dict[str, tuple[str, float]]  # by environment: a measure, and what it has to exceed
    scale: str
    departures: str
    designed: bool  # whether a game was designed to have the effect
    is_scaled_down: bool  # whether it falls short of the paper's own setting in any way
    agents: list[str]
    games: list[Game]


def _has(entry: Settings, settings: Mapping[str, Any]) -> bool:
    return all(getattr(entry, key, None) == value for key, value in settings.items())


def _matching(entries: Mapping[str, Settings], wanted: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Name the first entry that has the settings of each one that is wanted."""
    found = {ours: [name for name in entries if _has(entries[name], settings)] for ours, settings in wanted.items()}
    return {ours: names[0] for ours, names in found.items() if names}


def _stand_ins(
    config: Config, study: Study, wanted: papers.PaperEnvironment, part: papers.StudyPart
) -> dict[str, float]:
    """Name the study's environments that stand for one of the papers', each with the return that shows learning.

    That is the environment itself, with any views of it through an agent's own preprocessing, or else MinAtar's game.
    """
    entries = {name: config.environments[name] for name in study.environments}
    if part.hypothesis in study.hypotheses:
        entries = {name: entry for name, entry in entries.items() if hypotheses_of(study)[part.hypothesis].covers(name)}
    own = {name: entry for name, entry in entries.items() if isinstance(entry, CustomEnvironment)}
    looks = (0, 1) if papers.setups().studies[part.study].by_look else (0,)
    exact = [
        name
        for seed in looks
        for name, entry in entries.items()
        if name not in own and _has(entry.for_seed(seed), wanted.settings)
    ]
    if found := exact[:1] + [name for name, entry in own.items() if entry.game == wanted.settings["id"]]:
        return dict.fromkeys(found, wanted.learned)
    if not wanted.miniature or getattr(part, "of_the_game_itself", False):
        return {}
    miniatures = [name for name, entry in own.items() if entry.id.startswith(wanted.miniature)]
    return dict.fromkeys(miniatures[:1], papers.setups().learned_in_miniature)


def _groups(
    config: Config, study: Study, part: papers.StudyPart, stand_ins: Mapping[str, Iterable[str]], chosen: list[str]
) -> Groups:
    """List the agents that take part, group by group. `stand_ins` is keyed by the papers' environments."""
    setups, groups = papers.setups(), []
    for key, environments in stand_ins.items():
        look = setups.environments[key].settings if setups.studies[part.study].by_look else {}
        for name, algorithm in itertools.product(environments, chosen):
            members = study.members(name, algorithm)
            groups.append([agent for agent in members if _has(config.environments[name].for_seed(agent.seed), look)])
    return [group for group in groups if group]


def _in_study(layout: Layout, name: str, part: papers.StudyPart, needs: list[str], products: list[str]) -> Match:
    config = layout.config
    study = layout.config.studies[name]
    setups = papers.setups()
    full = setups.studies[part.study]
    stand_ins = {key: _stand_ins(config, study, setups.environments[key], part) for key in part.environments}
    absent = [key for key in stand_ins if not stand_ins[key]]
    methods = _matching(config.methods_of(study), {key: setups.methods[key] for key in part.methods})
    trained = {key: config.algorithms[key] for key in study.algorithms if key in config.algorithms}
    algorithms = _matching(trained, {key: {"type": key} for key in part.algorithms or ()})
    chosen = list(algorithms.values()) or study.algorithms
    groups = _groups(config, study, part, stand_ins, chosen)
    # A figure shows the environments that there are, unless it compares them.
    only_shows = isinstance(part, papers.Panel) and not {"anosim.csv", "ttest.csv"} & set(needs)
    some_will_do = groups and (full.any_games or only_shows)
    lacking = [
        *(f"the environment {key}" for key in (absent if groups else stand_ins) if not some_will_do),
        *(f"the algorithm {key}" for key in part.algorithms or () if key not in algorithms),
        *(f"the method {key}" for key in part.methods if key not in methods and _explains(part, needs)),
        *(f"`{key}`" for kind in (*products, *needs) if (key := catalog.missing_key(study, kind))),
        *(f"the hypothesis {key}" for key in [part.hypothesis] if key and key not in study.hypotheses),
        *_missing_recolouring(study, part, [name for names in stand_ins.values() for name in names]),
    ]
    if lacking:
        raise HProfileError(f"its study {name!r} lacks {', '.join(dict.fromkeys(lacking))}")
    learned = {
        name: (setups.environments[key].measure, threshold)
        for key in stand_ins
        for name, threshold in stand_ins[key].items()
    }
    shown, used = list(learned), list(methods.values())
    files = {
        kind: [file for file in found if _is_shown(file, chosen, used, part.hypothesis)]
        for kind, found in layout.files(name, needs, shown).items()
    }
    scale = setting.scale(config, groups, full, single=set(needs) <= _OF_SINGLE_AGENTS)
    departures = setting.departures(config, groups, full, used, shows_agents=needs != ["screenshots"])
    return Match(
        config.for_study(name),
        files,
        shown,
        used,
        chosen,
        learned,
        f"{scale}, without {listed(absent)}" if absent else scale,
        departures,
        designed=any(config.environments[key].is_designed for key in shown),
        is_scaled_down=bool(absent or departures) or not setting.is_full_scale(config, groups, full),
        agents=[str(agent) for group in groups for agent in group],
        games=[
            setting.game(setups.environments[key], config.environments[name])
            for key in stand_ins
            for name in stand_ins[key]
        ],
    )


def _missing_recolouring(study: Study, part: papers.StudyPart, environments: list[str]) -> list[str]:
    """Describe the condition that a claim about recolouring needs, unless the study has it."""
    if not isinstance(part, papers.Claim) or part.measure["type"] != "recoloured":
        return []
    objects = part.measure["objects"]
    if setting.recolourings(study, environments, objects):
        return []
    return [f"a condition that recolours {listed(objects)}"]


def _explains(part: papers.StudyPart, needs: list[str]) -> bool:
    """Return whether a part reads the study's methods. A screenshot does not, and a hypothesis has its own."""
    return needs != ["screenshots"] and not part.hypothesis


def _is_shown(file: ResultFile, algorithms: list[str], methods: list[str], hypothesis: str | None) -> bool:
    if file.agent and file.agent.algorithm not in algorithms:
        return False
    return file.method in ("", *methods) and (not hypothesis or file.part in ("", hypothesis))


def _find(layout: Layout, part: papers.StudyPart, needs: list[str], *products: str) -> Match:
    """Find a part in the study of that name, or else in the first of its stand-ins that has what is needed."""
    names = [name for name in (part.study, *papers.setups().studies[part.study].also) if name in layout.config.studies]
    problems = [f"it has no study {part.study!r}"] * (part.study not in names)
    for name in names:
        try:
            return _in_study(layout, name, part, needs, list(products))
        except HProfileError as error:
            problems.append(str(error))
    raise HProfileError(", and ".join(problems[:2]))


def panels(layout: Layout, target: str) -> list[list[tuple[dict[str, Any], Match]]]:
    """List a figure's panels row by row, each with its match. Those that have none are left out."""

    def match(panel: papers.Panel) -> Match:
        if panel.table:
            return _find(layout, panel, [f"{panel.table}.csv"])
        figure = catalog.built_in_figure(str(panel.figure))
        return _find(layout, panel, list(figure.needs), f"{panel.figure}.png")

    rows: list[list[tuple[dict[str, Any], Match]]] = []
    problems = []
    for row in papers.targets()[target].rows:
        rows.append([])
        for panel in row:
            try:
                rows[-1].append((panel.plain(), match(panel)))
            except HProfileError as error:
                problems.append(error)
    if problems and all(panel["figure"] == "objects" for row in rows for panel, _ in row):
        raise HProfileError(
            f"{target} cannot be made from the config {layout.config.name!r}: {problems[0]}. configs/paper.yaml has all"
            " that it needs."
        )
    return [row for row in rows if row]


def title(target: str, rows: Sequence[Sequence[tuple[Any, Match]]]) -> str:
    """Return a figure's title, which names the games that were run, and says if these rows lack some of its panels."""
    whole = papers.targets()[target]
    drawn, count = (sum(map(len, some)) for some in (rows, whole.rows))
    games = setting.in_words(game for row in rows for _, match in row for game in match.games)
    return whole.title.format(games=games) + f" ({drawn} of the paper's {count} panels)" * (drawn < count)


def possible_targets(layout: Layout) -> list[str]:
    """Name the papers' figures that the config has the studies for."""
    possible = []
    for target in papers.targets():
        with suppress(HProfileError):
            panels(layout, target)
            possible.append(target)
    return possible


def evidence(layout: Layout) -> dict[str, tuple[dict[str, Any], list[Match] | str]]:
    """Return each claim with its match and that of its `minus`, or with the reason why it has none."""
    found: dict[str, tuple[dict[str, Any], list[Match] | str]] = {}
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


def sources_in(found: Mapping[str, tuple[Any, list[Match] | str]]) -> list[Match]:
    """List the matches of all claims that have any."""
    return [match for _, matches in found.values() if not isinstance(matches, str) for match in matches]
