"""`index.html`: one file, readable offline."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from hprofile.config import catalog
from hprofile.plots import findings
from hprofile.stats.results import Results
from hprofile.storage.files import PathLike, atomic
from hprofile.version import __version__

MOST_ROWS = 60


def _section(results: Results, description: str) -> dict[str, Any]:
    drawings = catalog.figures(results.config, results.study).values()
    images = (base64.b64encode(Path(file.path).read_bytes()).decode() for file in results.files["figures"])
    tables = {name: results.table(name) for name in catalog.tables(results.study)}
    return {
        "description": description,
        "findings": [*findings.learning(results), *findings.tests(results)],
        "limits": list(findings.limits(results)),
        "figures": list(zip(drawings, images, strict=True)),
        "tables": {
            name: (
                len(table),
                table.head(MOST_ROWS).to_html(index=False, na_rep="", float_format="{:.4g}".format, border=0),
            )
            for name, table in tables.items()
        },
    }


def write_report(name: str, description: str, studies: Mapping[str, Sequence[Any]], path: PathLike) -> None:
    """`studies` gives each one's description, config and files."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    sections = {study: _section(Results(config, files), text) for study, (text, config, files) in studies.items()}
    page = templates.get_template("report.html.j2").render(
        name=name, description=description, studies=sections, most_rows=MOST_ROWS, version=__version__
    )
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
