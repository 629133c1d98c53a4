# Which files a study's tables, figures and report read.

import functools


@functools.cache
def study_files(name, kind, environments=None):
    """A study's files of one kind, each as (path, environment, algorithm, seed, method, part) or the start of that."""
    study = STUDIES[name]
    environments = list(environments or study.environments)

    def per_agent(output, seeds=None, methods=("",)):
        return [
            (path_of(output, agent, study=name, method=method, check=kind), *agent, method)
            for agent in study.agents(environments, seeds)
            for method in methods
        ]

    if kind.endswith(".csv"):
        return [(path_of(rules.table.output[0], study=name, table=kind.removesuffix(".csv")),)]
    if kind in catalog.MEASUREMENTS:
        return per_agent(rules.check.output[0], getattr(study.checks, kind).seeds or study.seeds[:1])
    if kind in catalog.EXPERIMENTS:
        return [
            (path_of(rules.experiment.output[0], agent, study=name, experiment=kind, part=part), *agent, "", part)
            for agent in study.agents(environments)
            for part in catalog.EXPERIMENTS[kind].jobs(CONFIG, study, agent)
        ]
    match kind:
        case "trajectories":
            return [(path_of(rules.trajectories.output[0], study=name),)]
        case "scores":
            return per_agent(rules.score.output[0])
        case "profiles":
            return per_agent(rules.profile.output.profiles, methods=study.methods)
        case "maps":
            return per_agent(rules.profile.output.maps, study.seeds[:1], study.methods)
        case "previews":
            return per_agent(rules.profile.output.previews, methods=study.methods)
        case "screenshots":
            return [(path_of(rules.screenshot.output[0], study=name, environment=each), each) for each in environments]
        case "datasets":
            names = dict.fromkeys(CONFIG.dataset_of(study, each) for each in environments)
            return [(path_of(rules.collect.output[0], study=name, purpose=kind, dataset=each), each) for each in names]
        case "figures":
            return [(path_of(rules.figure.output.png, study=name, figure=each),) for each in FIGURES[name]]
    raise ValueError(f"no files of kind {kind!r}")


def files_by_kind(study, kinds, environments=()):
    return {kind: study_files(study, kind, tuple(environments)) for kind in kinds}


def paths_in(files):
    return [file[0] for listed in files.values() for file in listed]


def table_files(wildcards):
    return files_by_kind(wildcards.study, catalog.TABLES[wildcards.table].needs)


def figure_files(wildcards):
    drawing = FIGURES[wildcards.study][wildcards.figure]
    return files_by_kind(wildcards.study, drawing.figure.needs, drawing.environments)


def report_files(study):
    tables = [f"{name}.csv" for name in catalog.tables(STUDIES[study])]
    return files_by_kind(study, ["trajectories", "datasets", "previews", "figures", *tables])


def products(study):
    """Naming them all as targets brings back any one that is deleted."""
    figures = expand(rules.figure.output, study=study, figure=FIGURES[study])
    return [*figures, *paths_in(report_files(study))]
