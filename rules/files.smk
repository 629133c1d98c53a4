# Which files a study's tables, figures and report read. The library's config/layout.py lists them.


def table_files(wildcards):
    return LAYOUT.files(wildcards.study, catalog.TABLES[wildcards.table].needs)


def figure_files(wildcards):
    drawing = FIGURES[wildcards.study][wildcards.figure]
    return LAYOUT.files(wildcards.study, drawing.figure.needs, drawing.environments)


def report_files(study):
    return LAYOUT.report_files(study)


def products(study):
    """Naming them all as targets brings back any one that is deleted."""
    figures = expand(rules.figure.output, study=study, figure=FIGURES[study])
    return [*figures, *paths_in(report_files(study))]
