"""Checking a config as a whole, before any job starts."""

import itertools
import re
from collections.abc import Iterator, Mapping

from hprofile.analyses import catalog
from hprofile.config.algorithms import OnPolicy
from hprofile.config.base import invalid, unknown_names, validate
from hprofile.config.comparisons import Comparison
from hprofile.config.imported import is_onnx
from hprofile.config.root import Config
from hprofile.config.study import AgentName, Study
from hprofile.errors import HProfileError
from hprofile.importing.groups import find_groups
from hprofile.registry import METHODS
from hprofile.studies import feasibility

RESERVED = ("agents", "store", "logs", "replication")  # folders beside the studies'
MAX_ENTRIES = 1000  # in one section
MAX_PROFILES = 200_000  # agents × methods, over all studies; the paper's config has 2,000


def load_config(values: object) -> Config:
    """Validate a config and find its imported agents. One error lists all that is wrong with it."""
    config = validate(Config, values, "config")
    _refuse(list(_size_problems(config)))
    config = _with_imports_found(config)
    _refuse(list(_problems(config)))
    return config


def _refuse(problems: list[str]) -> None:
    if problems:
        raise invalid("config", list(dict.fromkeys(problems)))


def _size_problems(config: Config) -> Iterator[str]:
    for section in ("environments", "algorithms", "imported", "methods", "studies"):
        if len(getattr(config, section)) > MAX_ENTRIES:
            yield f"{section}: has over {MAX_ENTRIES:,} entries, which is the most."
    profiles = sum(
        len(s.environments) * len(s.algorithms) * len(s.seeds) * len(s.methods) for s in config.studies.values()
    )
    if profiles > MAX_PROFILES:
        yield f"studies: agents × methods come to {profiles:,}, and the most is {MAX_PROFILES:,}. Split the config."


def _with_imports_found(config: Config) -> Config:
    """Add what only the disk can tell: the imported groups with their checkpoints, and a ready dataset's size."""
    found, problems = {}, []
    for name, entry in config.imported.items():
        try:
            found[name] = find_groups(entry, name, list(config.environments))
        except HProfileError as error:
            problems.append(f"imported.{name}: {error}")
    for name, groups in found.items():
        others = {group for other in found if other != name for group in (other, *found[other])}
        for group in sorted({name, *groups} & {*config.algorithms, *others}):
            problems.append(f"imported.{name}: an algorithm or another import is called {group!r} too. Rename one.")
    _refuse(problems)
    imported = {group: entry for groups in found.values() for group, entry in groups.items()}

    def group_names(names: list[str]) -> list[str]:
        return list(dict.fromkeys(group for name in names for group in found.get(name, [name])))

    studies = {}
    for name, study in config.studies.items():
        dataset: dict[str, object] = {"algorithm": group_names(study.dataset.algorithm or []) or None}
        environments = [config.environments[key] for key in study.environments if key in config.environments]
        sizes = [environment.samples for environment in environments]
        if sizes and all(sizes):
            dataset["samples"] = min(study.dataset.samples or max(sizes), max(sizes))
        elif environments:
            dataset["samples"] = study.dataset.size(environments)
        sampling = study.dataset.for_environments(environments).model_copy(update=dataset)
        update: dict[str, object] = {"algorithms": group_names(study.algorithms), "dataset": sampling}
        runs = [run for group in group_names(study.algorithms) if group in imported for run in imported[group].runs]
        if "methods" not in study.model_fields_set and any(is_onnx(path) for run in runs for path in run.paths):
            update["methods"] = ["swap"]  # LRP needs torch
        studies[name] = study.model_copy(update=update)
    return validate(Config, dict(config) | {"imported": imported, "studies": studies}, "config")


def _problems(config: Config) -> Iterator[str]:
    sections: dict[str, Mapping[str, object]] = {"environments": config.environments, "algorithms": config.algorithms}
    for section, entries in sections.items():
        for a, b in itertools.combinations(entries, 2):
            if entries[a] == entries[b]:
                yield f"{section}.{b}: has the same settings as {a!r}, so their agents would be the same. Keep one."
    named: dict[str, Mapping[str, object]] = sections | {"methods": config.methods, "studies": config.studies}
    for section, entries in named.items():
        folders: dict[str, str] = {}
        for name in entries:
            if (other := folders.setdefault(name.casefold(), name)) != name:
                yield f"{section}.{name}: differs from {other!r} only in case, which some file systems ignore."
    for name, study in config.studies.items():
        if name.lower() in RESERVED:
            yield f"studies.{name}: a folder of results has this name. Choose another."
        algorithms = [*config.algorithms, *config.imported]
        undefined = [
            *unknown_names("environments", "environment", study.environments, config.environments),
            *unknown_names("algorithms", "algorithm", study.algorithms, algorithms),
            *unknown_names("methods", "method", study.methods, config.methods | METHODS.entries),
            *unknown_names("dataset.algorithm", "algorithm", study.dataset.algorithm, algorithms),
        ]
        undefined = undefined or list(feasibility.agent_problems(config, study))
        yield from (f"studies.{name}.{problem}" for problem in undefined or _study_problems(config, study))


def _study_problems(config: Config, study: Study) -> Iterator[str]:
    if unplayable := list(feasibility.playing_problems(config, study)):
        yield from unplayable
        return
    yield from feasibility.source_problems(config, study)
    for name, comparison in study.comparisons.items():
        yield from (f"comparisons.{name}{problem}" for problem in _comparison_problems(config, study, comparison))
    yield from _primary_problems(study)
    yield from _layer_problems(config, study)
    yield from _analysis_problems(config, study)
    yield from (f"object_groups{problem}" for problem in _group_problems(config, study))


def _group_problems(config: Config, study: Study) -> Iterator[str]:
    objects = list(dict.fromkeys(name for key in study.environments for name in config.environments[key].objects))
    listed = [name for members in study.object_groups.values() for name in members]
    for group, members in study.object_groups.items():
        yield from unknown_names(f".{group}", "object", members, objects)
        if group in objects:
            yield f".{group}: an object has this name. Choose another."
    for name in dict.fromkeys(name for name in listed if listed.count(name) > 1):
        yield f": {name!r} is in two groups."


def _comparison_problems(config: Config, study: Study, comparison: Comparison) -> Iterator[str]:
    groups, strata = study.axes(comparison)
    other = "algorithm" if comparison.by == "environment" else "environment"
    if undefined := [
        *unknown_names(".groups", comparison.by, comparison.groups, groups),
        *unknown_names(".within", other, comparison.within, strata),
        *unknown_names(".methods", "method", comparison.methods, study.methods),
    ]:
        yield from undefined
        return
    groups, strata = comparison.groups or groups, comparison.within or strata
    if len(groups) < 2:
        cure = f"Did you mean `by: {other}`?" if len(strata) > 1 else f"Add another {comparison.by}."
        yield f": `by: {comparison.by}` gives only one group, {groups[0]!r}, and a comparison needs two. {cure}"
    elif comparison.test == "ttest" and len(groups) > 2 and not comparison.pairwise:
        yield f": a ttest takes two groups, not {len(groups)}. Name two in 'groups', or set `pairwise: true`."
    for within in strata:
        cells = [(group, within) if comparison.by == "environment" else (within, group) for group in groups]
        yield from feasibility.group_problems(config, study, comparison, [study.members(*cell) for cell in cells])
        trained = {
            group: AgentName(*cell, 0)
            for group, cell in zip(groups, cells, strict=True)
            if cell[1] in config.algorithms
        }
        for a, b in itertools.combinations(trained, 2):
            if config.training(trained[a]).generator_seed == config.training(trained[b]).generator_seed:
                difference = "length or checkpoints" if comparison.by == "algorithm" else "their labels"
                yield f": {a!r} and {b!r} differ only in {difference}, so their agents are not independent."
    environments = groups if comparison.by == "environment" else strata
    objects = {name: config.environments[name].objects for name in environments}
    if comparison.object:
        for name, labeled in objects.items():
            choices = dict.fromkeys([*labeled, *map(config.object_groups(study).__getitem__, labeled)])
            yield from unknown_names(".object", f"{name} object", [comparison.object], choices)
    if comparison.by == "environment" and len({frozenset(names) for names in objects.values()}) > 1:
        listed = "; ".join(f"{name} has {', '.join(names)}" for name, names in objects.items())
        yield f".groups: shares of different objects cannot be compared ({listed}). Name groups whose objects match."


def _layer_problems(config: Config, study: Study) -> Iterator[str]:
    """Yield each method's layer that the networks lack, which would otherwise show only after training."""
    trained = [config.algorithms[name] for name in study.algorithms if name not in config.imported]
    critics = all(isinstance(algorithm, OnPolicy) for algorithm in trained)
    for name, method in config.methods_of(study).items():
        layer = getattr(method, "layer", "features")
        if not re.fullmatch(r"features\.\d+", layer):
            layers = ["features"] if method.type == "lrp" else ["features", "outputs", "value"]
            yield from unknown_names(f"methods: {name}.layer", "layer", [layer], layers)
        if "value" in (layer, getattr(method, "target", None)) and not critics:
            yield f"methods: {name} explains the value head, which DQN and QR-DQN do not have."


def _primary_problems(study: Study) -> Iterator[str]:
    primary = study.primary
    if primary is None:
        return
    if primary.comparison not in study.comparisons:
        yield from unknown_names("primary", "comparison", [primary.comparison], study.comparisons)
        return
    comparison = study.comparisons[primary.comparison]
    strata, methods = comparison.within or study.axes(comparison)[1], comparison.methods or study.methods
    yield from unknown_names("primary.within", "value", filter(None, [primary.within]), strata)
    yield from unknown_names("primary.method", "method", filter(None, [primary.method]), methods)
    if sum(contrast.role == "primary" for contrast in study.contrasts()) > 1:
        yield f"primary: {primary.comparison!r} is pairwise, so it is several tests. Name a single one."


def _analysis_problems(config: Config, study: Study) -> Iterator[str]:
    """Yield what each analysis finds wrong, and any name that two of them give to their files."""
    owners: dict[str, str] = {}
    for name, analysis in catalog.analyses(study).items():
        key = study.key_of(name)
        yield from (f"{key}{problem}" for problem in analysis.problems(config, study))
        products = [*(f"table {table}" for table in analysis.tables), *(f"figure {kind}" for kind in analysis.figures)]
        if analysis.measurement:
            products.append(f"measurement {analysis.measurement.name}")
        for product in products:
            if owners.setdefault(product, name) != name:
                yield f"{key}: {owners[product]} has the {product} too. Give it another name."
