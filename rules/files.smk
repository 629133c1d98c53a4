# Which files a study's tables, figures and report read. The library's config/layout.py lists them.


def table_files(wildcards, layout=LAYOUT):
    return layout.files(wildcards.study, catalog.TABLES[wildcards.table].needs)


def figure_files(wildcards, layout=LAYOUT):
    drawing = FIGURES[wildcards.study][wildcards.figure]
    return layout.files(wildcards.study, drawing.figure.needs, drawing.environments)


def products(study):
    """Naming them all as targets brings back any one that is deleted."""
    figures = [f"{RESULTS}/{study}/figures/{name}.{kind}" for name in FIGURES[study] for kind in ("pdf", "csv")]
    return [*figures, *paths_in(LAYOUT.report_files(study))]
