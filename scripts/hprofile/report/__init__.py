"""`index.html`: one file, readable offline.

Python computes all that the page shows. Its script only picks from that and draws it.
"""

import os
import textwrap
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from hprofile.analyses import catalog
from hprofile.analyses.overview import leading_figures
from hprofile.analyses.overview.leading import leading_methods
from hprofile.config.root import Config
from hprofile.plots import images
from hprofile.report import curves, examples, figures, findings, frames, summary, tables, terms, verdicts
from hprofile.report.embedding import attach, link, portions
from hprofile.stats.results import Results
from hprofile.storage.files import PathLike, atomic
from hprofile.storage.records import Files
from hprofile.version import __version__

# In bytes. The static figures get what the curves, frames, examples, text and plotly.js (5 MB) leave of the page.
PAGE = 24_500_000
CURVES = 4_500_000
FRAMES = 6_500_000
EXAMPLES = 2_000_000
ATTACHED = 8_000_000  # at most, of files that the page offers for download
MOST_ROWS = 500
MOST_TESTS = 300


class Ledger(NamedTuple):
    """The page's section on published claims."""

    summary: str
    rows: Sequence[Mapping[str, str]]  # each claim's cells, by their headings


def _table(results: Results, name: str) -> dict[str, Any]:
    table = results.table(name)
    columns, rows = tables.as_text(table.head(MOST_ROWS))
    shown = {"name": name, "columns": columns, "rows": rows, "length": len(table)}
    return shown | {"files": [{"path": Path(results.files[f"{name}.csv"][0].path)}]}


def _figures(results: Results) -> list[dict[str, Any]]:
    drawings = catalog.figures(results.config, results.study)
    leading = leading_figures(results.config, results.study)
    paths = (Path(file.path) for file in results.files.get("figures", ()))
    return [
        {
            "path": path,
            "drawing": drawings[path.stem],
            "leads": drawings[path.stem].kind in leading,
            "files": [{"path": path.with_suffix(s)} for s in (".pdf", ".csv")],
        }
        for path in paths
    ]


def _section(results: Results, description: str, example_bytes: float) -> dict[str, Any]:
    names = [kind.removesuffix(".csv") for kind, listed in results.files.items() if kind.endswith(".csv") and listed]
    return {
        "description": description,
        "groups": list(terms.groups(results)),
        "summary": list(summary.sentences(results)),
        "objects": list(verdicts.tables(results)),
        "galleries": list(examples.galleries(results, example_bytes)),
        "glossary": list(terms.glossary(results)),
        "learning": list(findings.learning(results)),
        "verdicts": list(findings.tests(results)),
        "tests": list(findings.every_test(results)),
        "experiments": list(findings.experiments(results)),
        "limits": list(findings.limits(results)),
        "figures": _figures(results),
        "tables": [_table(results, name) for name in names],
        "settings": yaml.safe_dump(
            results.config.plain(), sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        "thinned": [],
    }


def _places(outputs: Sequence[str], folder: Path) -> str:
    """Name the first of the files that a warning is about, and count the others."""
    names = [os.path.relpath(output, folder) for output in outputs]
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else "".join(names)


def write_report(
    name: str,
    description: str,
    studies: Mapping[str, tuple[str, Config | Mapping[str, object], Files]],
    path: PathLike,
    ledger: Ledger | None = None,
    warned: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """Write the page, and return the sentences that it opens with as text.

    `studies` has each one's description, config and files, of which only `trajectories` is required. `warned` maps
    each warning of the run to the files whose jobs gave it.
    """
    every = {study: Results(config, files) for study, (_, config, files) in studies.items()}
    sections = {study: _section(results, studies[study][0], EXAMPLES / len(every)) for study, results in every.items()}

    for_curves = portions([curves.size(results) for results in every.values()], CURVES)
    for_frames = portions([frames.size(results) for results in every.values()], FRAMES)
    explored = []
    for (study, results), curve_bytes, frame_bytes in zip(every.items(), for_curves, for_frames, strict=True):
        groups, fewer_steps = curves.groups(results, curve_bytes)
        album = frames.Album(results, groups, frame_bytes)
        sections[study]["thinned"] += [*fewer_steps, *album.thinned()]
        methods = {"methods": list(results.methods), "lead": list(results.methods).index(leading_methods(results)[0])}
        methods["effects"] = [method.has_scale for method in results.methods.values()]
        explored.append(methods | {"groups": groups, "album": album.plain()})

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    content = {
        "name": name,
        "description": description,
        "studies": sections,
        "explored": explored,
        "warnings": {message: _places(outputs, Path(path).parent) for message, outputs in (warned or {}).items()},
        "ledger": ledger.rows if ledger else [],
        "ledger_counts": ledger.summary if ledger else "",
        "ledger_rows": [list(row.values()) for row in ledger.rows] if ledger else [],
        "views": examples.TITLES,
        "trace_height": examples.TRACE_HEIGHT,
        "dimmed": images.DIMMED,
        "colour_bar": frames.colour_bar(),
        "most_tests": MOST_TESTS,
        "version": __version__,
        "plotly": (resources.files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8"),
    }
    template = templates.get_template("page.html.j2")
    files = [file for part in sections.values() for item in part["figures"] + part["tables"] for file in item["files"]]
    link(files, Path(path).parent)
    figures.embed(list(sections.values()), PAGE - len(template.render(content).encode()))
    attach(files, min(PAGE - len(template.render(content).encode()), ATTACHED))
    with atomic(path) as temporary:
        temporary.write_bytes(template.render(content).encode())
    headed = ([f"{study}:"] * (len(sections) > 1) + section["summary"] for study, section in sections.items())
    return "\n\n".join(textwrap.fill(sentence, 100) for paragraphs in headed for sentence in paragraphs)
