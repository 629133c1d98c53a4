# The checked config, where files go, and the settings behind a job's wildcards.

import contextlib
import functools
import re
import sys

from snakemake.utils import update_config


@contextlib.contextmanager
def plain_errors():
    try:
        yield
    except HProfileError as error:
        sys.exit(f"error: {error}")


def config_as_typed():
    """Snakemake's reader makes 8 of 010 and False of `no`, so the files and `--config` are read again by ours."""
    if IS_MODULE:
        return config
    values = {}
    given = workflow.config_settings  # the only place that has `--config` as text
    for path in dict.fromkeys(workflow.configfiles):
        update_config(values, read_config(path))
    if "__use_yte__" in values:  # a template, which Snakemake has filled in
        return config
    update_config(values, given.config)
    for key, _, text in (argument.partition("=") for argument in given.config_args or ()):
        if key in ("name", "description") and not isinstance(values[key], str):
            values[key] = text
    return values


with plain_errors(), shown_warnings() as CONFIG_WARNINGS:
    CONFIG = load_config(config_as_typed())

STUDIES = CONFIG.studies
RESULTS = f"results/{CONFIG.name}"
LOGS = f"{RESULTS}/logs"
STUDY = f"{RESULTS}/{{study}}"
LAYOUT = Layout(CONFIG, RESULTS)

FIGURES = {name: catalog.figures(CONFIG, study) for name, study in STUDIES.items()}
DATASETS = {name: CONFIG.datasets(study) for name, study in STUDIES.items()}


def any_of(names):
    return "|".join(map(re.escape, sorted(set(names)))) or "(?!)"


wildcard_constraints:
    study=any_of(STUDIES),
    environment=any_of(CONFIG.environments),
    algorithm=any_of([*CONFIG.algorithms, *CONFIG.imported]),
    seed=r"0|[1-9]\d*",
    method=any_of(name for study in STUDIES.values() for name in study.methods),
    dataset=any_of(name for names in DATASETS.values() for name in names),
    purpose=f"(?:{any_of(name for study in STUDIES.values() for name in catalog.dataset_uses(study))})(?:{SWAPPED})?",
    check=any_of(name for study in STUDIES.values() for name in catalog.measurements(study)),
    experiment=any_of(name for study in STUDIES.values() for name in catalog.measurements(study)),
    part=r"[\w-]+",


def agent_of(wildcards):
    return AgentName(wildcards.environment, wildcards.algorithm, int(wildcards.seed))


def training_of(wildcards):
    return CONFIG.training(agent_of(wildcards))


def store_of(manifest):
    return Path(manifest).parents[4] / "store"


def imported_of(wildcards):
    return CONFIG.imported_run(agent_of(wildcards))


def environments_of(wildcards):
    names = [wildcards.environment] if wildcards.get("environment") else DATASETS[wildcards.study][wildcards.dataset]
    return [CONFIG.environments[name] for name in names]


def as_inputs(files):
    """The recipe follows these by their content, so their times do not count. Braces would be taken for wildcards."""
    return [ancient(local(str(path))) for path in files if "{" not in str(path)]


def sources_of(wildcards):
    return CONFIG.sources(STUDIES[wildcards.study], wildcards.dataset)


def is_online(wildcards):
    return CONFIG.method(wildcards.method).dataset == "online"


def dataset_path(wildcards, folder="datasets"):
    return output_of(LAYOUT, collect_job(CONFIG, wildcards.study, agent_of(wildcards), folder))


def job_of(rule, wildcards, **fields):
    named = dict(wildcards.items()) | fields
    if "seed" in named:
        named |= {"agent": agent_of(wildcards), "environment": ""}
    named["measurement"] = named.get("check") or named.get("experiment", "")
    return Job(rule, **{key: value for key, value in named.items() if key in Job._fields})


def agents_env(wildcards):
    """The conda env of a job that runs an environment or an agent."""
    return f"../envs/{environments_of(wildcards)[0].conda_env}.yaml"


def measurement_dataset(wildcards):
    dataset = measurement_of(CONFIG, job_of("check", wildcards)).dataset
    return dataset_path(wildcards, dataset.folder) if dataset else []
