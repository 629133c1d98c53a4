# Which files a job reads, or would delete. The library's layout.py lists them.


def table_files(wildcards, layout=LAYOUT):
    return layout.files(wildcards.study, catalog.tables(STUDIES[wildcards.study])[wildcards.table].needs)


def figure_files(wildcards, layout=LAYOUT):
    drawing = FIGURES[wildcards.study][wildcards.figure]
    return layout.files(wildcards.study, drawing.figure.needs, drawing.environments)


def products(study):
    """Naming them all as targets brings back any one that is deleted."""
    figures = [f"{RESULTS}/{study}/figures/{name}.{kind}" for name in FIGURES[study] for kind in ("pdf", "csv")]
    return [*figures, *paths_in(LAYOUT.report_files(study))]


def files_of(sources):
    return list(dict.fromkeys(path for source in sources for path in paths_in(source.files)))


def panels_of(target, layout=LAYOUT):
    with plain_errors():
        return matching.panels(layout, target)


@functools.cache
def readers():
    """For each agent, the outputs that are made from its checkpoints."""
    found = {}
    for job, output in jobs(LAYOUT).items():
        for agent in agents_read(CONFIG, job):
            found.setdefault(agent, []).append(output)
    return found


def thinned():
    trained = [] if CONFIG.keep_checkpoints is None else [a for a in readers() if a.algorithm in CONFIG.algorithms]
    return [LAYOUT.path("thinned", agent) for agent in trained]


def irreplaceable_outputs():
    """The outputs that this run would delete, and could not make again without training a finished agent anew."""
    lost = {}
    for agent in (agent for agent in readers() if agent.algorithm in CONFIG.algorithms):
        manifest = DISK.path("manifest", agent)
        run = RunFolder(folder_of(CONFIG.training(agent), store_of(manifest)))
        if is_lost(manifest, run.folder):
            lost[manifest] = run
    for job in workflow.dag.needrun_jobs() if lost else ():
        reads = lost.keys() & set(job.input) and "keep" not in job.params.keys()
        trains = any(not lost[manifest].summary.exists() for manifest in lost.keys() & set(job.output))
        if reads or trains:
            yield from job.output
