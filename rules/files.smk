# Which files a job reads. The library's layout.py lists them.


def table_files(study, table, layout):
    return layout.files(study, catalog.tables(STUDIES[study])[table].needs)


def figure_files(study, figure, layout):
    drawing = FIGURES[study][figure]
    return layout.files(study, drawing.figure.needs, drawing.environments)


def figure_inputs(wildcards):
    files = (figure_files(wildcards.study, name, LAYOUT) for name in FIGURES[wildcards.study])
    return list(dict.fromkeys(path for of_figure in files for path in paths_in(of_figure)))


def figure_paths(study, suffix):
    return [f"{STUDY}/figures/{name}.{suffix}" for name in FIGURES[study]]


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
