"""Draw the papers' figures and make the ledger from the files under evidence/. No agent is trained or run.

With --publish, the manual's copies of them are replaced too.
"""

import argparse
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from hprofile.analyses import catalog
from hprofile.analyses.outputs import make_figure
from hprofile.config.base import validate
from hprofile.config.root import Config
from hprofile.errors import HProfileError
from hprofile.layout import Layout
from hprofile.papers.replication import ledger, matching, papers
from hprofile.papers.replication.figures import MatchedPanel, make_target
from hprofile.papers.replication.verdicts import span
from hprofile.parallel import in_parallel, using_cores
from hprofile.sentences import counted
from hprofile.stats.results import Results, write_table
from hprofile.storage.netcdf import read_netcdf, settings_of
from hprofile.storage.records import paths_in

ROOT = Path(__file__).resolve().parents[1]
LEDGER_PAGE, PUBLISHED = ROOT / "docs/reference/ledger.md", ROOT / "docs/figures"
OWN_FIGURES = ("reliance", "hypotheses")  # the kinds that the findings show beside the papers' figures
INTRODUCTION = """# The ledger

A claim `holds` if its 95% interval lies in the range that agrees with the paper, and `fails` if it lies outside. It is
`undecided` if the study cannot tell, or if the untrained networks pass too. A scaled-down study neither reproduces nor
refutes a paper. [The rules](replication.md#the-ledger) are in the reference, and [the findings](../findings.md)
describe the studies. `make figures` makes this page from the files under `evidence/`.
"""
MAIN_CLAIMS = [  # those on which each case study's conclusion rests
    *("breakout_r", "bricks_dqn", "recoloured_dqn"),
    *("reward_r", "choice_follows_attention"),
    *("car_vision", "choice_proprioception", "buttons_d"),
    *("tunnel_shifted", "score_reward", "score_saliency", "moved_object"),
]
Task = Callable[[], object]


def layouts() -> list[Layout]:
    """Return the layout of each study under evidence/. Its config is the one that its trajectories were made with.

    Of two that serve alike the first is used, so MinAtar's comes after the real game's.
    """
    paths = sorted(Path("evidence").glob("*/*/trajectories.nc"), key=lambda path: ("minatar" in path.parts, path))
    configs = [validate(Config, settings_of(read_netcdf(path, "trajectories"))) for path in paths]
    return [Layout(config, str(path.parents[1])) for config, path in zip(configs, paths, strict=True)]


def _is_kept(sources: list[matching.Match]) -> bool:
    return all(Path(path).is_file() for source in sources for path in paths_in(source.files))


def _outputs(out: Path, name: str) -> list[Path]:
    return [out / f"{name}.{kind}" for kind in ("png", "pdf", "csv")]


def _panels(layout: Layout, target: str, study: str) -> list[MatchedPanel]:
    """List the panels of a figure that show one of the paper's studies, as far as a kept config has them."""
    with suppress(HProfileError):
        found = [(panel, match) for row in matching.panels(layout, target) for panel, match in row]
        if _is_kept([match for _, match in found]):
            return [(panel, match) for panel, match in found if panel["study"] == study]
    return []


def paper_figure(studies: list[Layout], target: str, out: Path) -> Task | None:
    """Return the task of drawing a figure, if it has data. Each of its studies is from the config with most panels."""
    whole = papers.targets()[target].rows
    configs, found = [], []
    for study in dict.fromkeys(panel.study for row in whole for panel in row):
        options = {layout.config.name: _panels(layout, target, study) for layout in studies}
        best = max(options, key=lambda name: len(options[name]))
        configs += [best] * bool(options[best])
        found += options[best]
    rows = [[pair for panel in row for pair in found if pair[0] == panel.plain()] for row in whole]
    if not (rows := [row for row in rows if row]):
        return None
    return functools.partial(make_target, matching.title(target, rows), configs, rows, *_outputs(out, target))


def own_figures(layout: Layout, out: Path) -> Iterator[Task]:
    """Yield the tasks of drawing a study's own figures."""
    ((name, study),) = layout.config.studies.items()
    for figure, drawing in catalog.figures(layout.config, study).items():
        files = layout.files(name, drawing.figure.needs, drawing.environments)
        if drawing.kind in OWN_FIGURES and all(Path(path).is_file() for path in paths_in(files)):
            results = Results(layout.config.for_study(name), files, drawing.environments)
            yield functools.partial(
                make_figure, drawing.kind, results, *_outputs(out, f"{layout.config.name}_{figure}")
            )


def claim(name: str, evidence: list[dict]) -> pd.DataFrame:
    """Judge a claim by the first study that measures it. Failing that, say what kept the nearest one from it."""
    covering = [found[name] for found in evidence if not isinstance(found[name][1], str) and _is_kept(found[name][1])]
    no_study = evidence[0][name][0], "No study under evidence/ covers it."
    rows = [ledger.table({name: found}) for found in covering or [no_study]]
    return next((row for row in rows if row["measured_low"].notna().all()), rows[0])


def page(claims: pd.DataFrame) -> str:
    """Write the ledger as a page: the main claims, then all of them by how their studies differ from the papers'."""
    main_claims = [_in_short(row) for row in claims.set_index("name", drop=False).loc[MAIN_CLAIMS].to_dict("records")]
    lines = [INTRODUCTION, "## The main claims", "", *_table(list(main_claims[0]), main_claims)]
    lines += ["The full list says how each run's agents and their training differ from the paper's.", ""]
    lines += ["## All claims", "", ledger.counts(claims), ""]
    rows = sorted(ledger.in_words(claims), key=lambda row: (not row["Measured"], row["Figure"].startswith("counter")))
    heads = [head for head in rows[0] if head != "What differs"]
    for differs in dict.fromkeys(row["What differs"] for row in rows if row["Measured"]):
        lines += [f"**Tested with {differs}.**" if differs else "**Tested in the paper's own setting.**", ""]
        lines += _table(heads, [row for row in rows if row["Measured"] and row["What differs"] == differs])
    lines += ["**Not tested.**", "", *_table(["Claim", "Published", "Note"], [r for r in rows if not r["Measured"]])]
    return "\n".join(lines)


def _in_short(row: Mapping[Any, Any]) -> dict[str, str]:
    """Format a claim for the table of the main ones."""
    verdict = row["verdict"] if pd.isna(row["scaled_down"]) else f"{row['scaled_down']}, scaled down"
    is_measured = pd.notna(row["measured_low"])
    return {
        "Claim": f"{row['claim']} ({row['source']})",
        "Published": row["published"],
        "Accepted": span(row["low"], row["high"]),
        "Here (95% interval)": ledger.effect_in_words(row),
        "Run": f"{counted(row['agents'], 'agent')} in {row['games']}" if is_measured else "",
        "Verdict": verdict if is_measured else "not tested",
        "Note": row["note"] if is_measured else "",
    }


def _table(heads: list[str], rows: list[dict[str, str]]) -> list[str]:
    def cell(head: str, text: str) -> str:
        return f"[{text}](../figures/{text}.png)" if head == "Figure" and text else text.replace("|", "\\|")

    body = [[cell(head, row[head]) for head in heads] for row in rows]
    return [*("| " + " | ".join(cells) + " |" for cells in [heads, ["---"] * len(heads), *body]), ""]


def publish(out: Path) -> None:
    """Put the ledger's page in the manual, and the figures in 256 colours, which takes a third of the space."""
    LEDGER_PAGE.write_text((out / "ledger.md").read_text(encoding="utf-8"), encoding="utf-8")
    PUBLISHED.mkdir(exist_ok=True)
    for path in PUBLISHED.glob("*.png"):
        path.unlink()
    for path in out.glob("*.png"):
        Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(PUBLISHED / path.name)


def main(out: Path) -> None:
    """Write every figure that has data, and the ledger, and name the figures that have none."""
    studies = layouts()
    evidence = [matching.evidence(layout) for layout in studies]
    targets = {target: paper_figure(studies, target, out) for target in papers.targets()}
    drawings = [*filter(None, targets.values()), *itertools.chain(*(own_figures(layout, out) for layout in studies))]
    judgements = [functools.partial(claim, name, evidence) for name in papers.claims()]
    out.mkdir(parents=True, exist_ok=True)
    with using_cores(None):
        claims = pd.concat(in_parallel([*drawings, *judgements], "drawing and judging", "tasks")[len(drawings) :])
    claims["figure"] = claims["figure"].where(claims["figure"].map(targets).notna())
    write_table(claims, out / "ledger.csv")
    (out / "ledger.md").write_text(page(claims), encoding="utf-8")
    print(f"Drew {len(drawings)} figures in {out}, beside ledger.csv.", ledger.counts(claims), sep="\n")
    print(f"No data for: {', '.join(target for target, task in targets.items() if task is None)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=ROOT / "results/figures", help="default: results/figures")
    parser.add_argument("--publish", action="store_true", help="also replace the manual's copies")
    arguments = parser.parse_args()
    folder = arguments.out.resolve()
    os.chdir(ROOT)  # the studies name their loaders by paths from there
    main(folder)
    if arguments.publish:
        publish(folder)
