# The checked config, where files go, and the settings behind a job's wildcards.

import contextlib
import functools
import re
import sys


@contextlib.contextmanager
def plain_errors():
    try:
        yield
    except HProfileError as error:
        sys.exit(f"error: {error}")


with plain_errors():
    for path in workflow.configfiles if workflow.modifier.is_main_snakefile() else ():
        read_config(path)
    CONFIG = load_config(config)

STUDIES = CONFIG.studies
RESULTS = f"results/{CONFIG.name}"
LOGS = f"{RESULTS}/logs"
STUDY = f"{RESULTS}/{{study}}"
LAYOUT = Layout(CONFIG, RESULTS)
# In a module with a `prefix`, Snakemake moves inputs and outputs, but not the paths that are among the params.
DISK = Layout(CONFIG, workflow.modifier.path_modifier.replace_prefix(RESULTS))

FIGURES = {name: catalog.figures(CONFIG, study) for name, study in STUDIES.items()}
DATASETS = {name: CONFIG.datasets(study) for name, study in STUDIES.items()}

# Mending the library's analysis redoes what it produced. Training depends on no code.
AGENT_PARTS = ("agents/agent.py", "arrays.py", "datasets.py", "pixels.py")
PLAY_CODE = source_digest("environments", "experiments", *AGENT_PARTS)
SALIENCY_CODE = source_digest("saliency", "shares.py", "experiments/runs.py", "pictures.py", *AGENT_PARTS)
IMPORT_CODE = source_digest("agents", "config/zips.py")
STATS_CODE = source_digest("stats", "shares.py", "config/catalog", "config/study.py", "config/order.py")
PLOTS_CODE = source_digest("stats", "plots", "config/catalog", "pictures.py")


def any_of(names):
    return "|".join(map(re.escape, sorted(set(names)))) or "(?!)"


wildcard_constraints:
    study=any_of(STUDIES),
    environment=any_of(CONFIG.environments),
    algorithm=any_of([*CONFIG.algorithms, *CONFIG.imported]),
    seed=r"0|[1-9]\d*",
    method=any_of(name for study in STUDIES.values() for name in study.methods),
    dataset=any_of(name for names in DATASETS.values() for name in names),
    figure=any_of(name for names in FIGURES.values() for name in names),
    table=any_of(catalog.TABLES),
    purpose="datasets|pools",
    check=any_of(catalog.MEASUREMENTS),
    experiment=any_of(catalog.EXPERIMENTS),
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
    """Snakemake would take braces for wildcards. Such a file is still followed through its stamp."""
    return [local(str(path)) for path in files if "{" not in str(path)]


def play_code(wildcards):
    """With the user's own environment, labeling function or dataset."""
    return [PLAY_CODE, *stamps(path for environment in environments_of(wildcards) for path in environment.files)]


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
    return LAYOUT.path("dataset", study=wildcards.study, purpose=purpose, dataset=name)


def check_of(wildcards):
    return getattr(STUDIES[wildcards.study].checks, wildcards.check)


def checked_methods(wildcards):
    study = STUDIES[wildcards.study]
    if wildcards.check == "randomization":
        names = [name for name in study.methods if CONFIG.method(name).dataset == "constant"]
    else:
        names = [CONFIG.lrp_of(study, check_of(wildcards).method)]
    return {name: CONFIG.method(name).plain() for name in names}


def experiment_of(wildcards):
    return catalog.EXPERIMENTS[wildcards.experiment]


def experiment_options(wildcards):
    return experiment_of(wildcards).jobs(CONFIG, STUDIES[wildcards.study], agent_of(wildcards))[wildcards.part]


def agents_env(wildcards):
    """The conda env of a job that runs an environment or an agent."""
    return f"../envs/{environments_of(wildcards)[0].conda_env}.yaml"
