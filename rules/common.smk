"""The checked config, where files go, and which of them each job reads."""

import functools
import re
import sys

try:
    CONFIG = load_config(config)
except HProfileError as error:
    sys.exit(f"error: {error}")

STUDIES = CONFIG.studies
RESULTS = f"results/{CONFIG.name}"
LOGS = f"{RESULTS}/logs"
STUDY = RESULTS + "/{study}"
AGENT = "{environment}/{algorithm}/seed_{seed}"

FIGURES = {name: catalog.figures(CONFIG, study) for name, study in STUDIES.items()}
DATASETS = {name: CONFIG.datasets(study) for name, study in STUDIES.items()}

# Mending the library's analysis redoes what it produced. Training depends on no code.
SALIENCY_CODE = source_digest("saliency")
STATS_CODE = source_digest("stats")
PLOTS_CODE = source_digest("stats", "plots")


def any_of(names):
    return "|".join(map(re.escape, sorted(set(names))))


wildcard_constraints:
    study=any_of(STUDIES),
    environment=any_of(CONFIG.environments),
    algorithm=any_of(CONFIG.algorithms),
    seed=r"0|[1-9]\d*",
    method=any_of(name for study in STUDIES.values() for name in study.methods),
    dataset=any_of(name for names in DATASETS.values() for name in names),
    figure=any_of(name for names in FIGURES.values() for name in names),
    table=any_of(catalog.TABLES),
    purpose="datasets|pools",
    check=any_of(catalog.MEASUREMENTS),


def agent_of(wildcards):
    return AgentName(wildcards.environment, wildcards.algorithm, int(wildcards.seed))


def training_of(wildcards):
    return CONFIG.training(agent_of(wildcards))


def path_of(output, agent=None, **wildcards):
    return str(output).format(**(agent._asdict() if agent else {}), **wildcards)


def sources_of(wildcards):
    return CONFIG.sources(STUDIES[wildcards.study], wildcards.dataset)


def sampling_of(wildcards):
    """The sensitivity analysis has a pool of its own, from the same sources as the constant dataset."""
    study = STUDIES[wildcards.study]
    sampling = study.dataset.plain()
    if wildcards.purpose == "pools":
        sampling |= {"samples": study.checks.sensitivity.pool, "seed": study.dataset.seed + 1}
    return sampling


def is_online(wildcards):
    return CONFIG.method(wildcards.method).dataset == "online"


def constant_dataset(wildcards):
    purpose = "pools" if wildcards.get("check") == "sensitivity" else "datasets"
    name = CONFIG.dataset_of(STUDIES[wildcards.study], wildcards.environment)
    return path_of(rules.collect.output[0], study=wildcards.study, purpose=purpose, dataset=name)


def check_of(wildcards):
    return getattr(STUDIES[wildcards.study].checks, wildcards.check)


def checked_methods(wildcards):
    study = STUDIES[wildcards.study]
    if wildcards.check == "randomization":
        names = [name for name in study.methods if CONFIG.method(name).dataset == "constant"]
    else:
        names = [CONFIG.lrp_of(study, check_of(wildcards).method)]
    return {name: CONFIG.method(name).plain() for name in names}


@functools.cache
def study_files(name, kind, environments=None):
    """A study's files of one kind, each as (path, environment, algorithm, seed, method) or the start of that."""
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
    match kind:
        case "trajectories":
            return [(path_of(rules.trajectories.output[0], study=name),)]
        case "scores":
            return per_agent(rules.score.output[0])
        case "profiles":
            return per_agent(rules.profile.output.profiles, methods=study.methods)
        case "maps":
            return per_agent(rules.profile.output.maps, study.seeds[:1], study.methods)
        case "perturbations":
            return [file for file in per_agent(rules.perturb.output[0]) if study.perturbation_test.conditions_of(file[1])]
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
    return files_by_kind(study, ["trajectories", "datasets", "figures", *tables])


def products(study):
    """Naming them all as targets brings back any one that is deleted."""
    figures = expand(rules.figure.output, study=study, figure=FIGURES[study])
    return [*figures, *paths_in(report_files(study))]


def grown(amount):
    """A resource that grows each time a job is retried."""
    return lambda wildcards, attempt: int(attempt * (amount(wildcards) if callable(amount) else amount))


def training_memory(wildcards):
    algorithm = training_of(wildcards).algorithm
    frames = getattr(algorithm, "buffer_size", 0) + 12 * algorithm.steps_per_update
    # A2C's update takes its whole rollout as one batch.
    return 1500 + 0.008 * frames + 8 * algorithm.n_envs + 0.5 * getattr(algorithm, "batch_size", algorithm.steps_per_update)


def checkpoint_count(wildcards):
    return training_of(wildcards).algorithm.checkpoints.count


def playing_minutes(checkpoints):
    """If every game lasts as long as it may, at 500 steps a second."""
    return 10 + checkpoints * CONFIG.evaluation.episodes * CONFIG.evaluation.max_steps / 500 / 60


def conditions_of(wildcards):
    conditions = STUDIES[wildcards.study].perturbation_test.conditions_of(wildcards.environment)
    return {name: condition.plain() | {"environments": None} for name, condition in conditions.items()}


def perturbed_checkpoints(wildcards):
    return STUDIES[wildcards.study].perturbation_test.checkpoints or checkpoint_count(wildcards)


def perturbation_minutes(wildcards):
    return playing_minutes(perturbed_checkpoints(wildcards) * (1 + len(conditions_of(wildcards))))


def profile_memory(wildcards):
    kept = CONFIG.method(wildcards.method).maps or checkpoint_count(wildcards)
    return 2000 + 0.5 * kept * STUDIES[wildcards.study].dataset.samples
