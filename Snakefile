from snakemake.utils import min_version

min_version("9.27")

IS_MODULE = workflow.snakefile != workflow.main_snakefile

# The demo is only the default: a config that is named does not inherit its studies.
if not workflow.overwrite_configfiles:

    configfile: "config.yaml"


include: "scripts/library.smk"
include: "rules/common.smk"
include: "rules/files.smk"
include: "rules/recipes.smk"
include: "rules/resources.smk"
include: "rules/training.smk"
include: "rules/datasets.smk"
include: "rules/saliency.smk"
include: "rules/behavior.smk"
include: "rules/analyses.smk"
include: "rules/statistics.smk"
include: "rules/figures.smk"
include: "rules/replication.smk"
include: "rules/thinning.smk"
include: "rules/guards.smk"


# In a module with a `prefix`, Snakemake moves inputs and outputs, but not the paths that are among the params.
DISK = Layout(CONFIG, str(Path(rules.index.output[0]).parent))
ENVIRONMENT_RECORDS = EnvironmentRecords(Path(DISK.folder, "store"), CONFIG.on_environment_change)


rule all:
    default_target: True
    input:
        rules.index.output,
        [path for study in STUDIES for path in products(study)],
        thinned(),
