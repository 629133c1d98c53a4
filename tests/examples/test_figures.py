"""`make figures`, from the files in the repository."""

import sys

from hprofile.papers.replication import ledger
from hprofile.stats.results import read_table
from workflows import ROOT, run


def test_the_manuals_figures_and_ledger_follow_from_the_kept_results(tmp_path):
    printed = run(tmp_path, sys.executable, ROOT / "tools/figures.py", "--out", tmp_path)
    assert "figure_14" in printed.partition("No data for:")[2]
    assert {path.name for path in tmp_path.glob("*.png")} == {path.name for path in ROOT.glob("docs/figures/*.png")}
    assert (tmp_path / "ledger.md").read_text() == (ROOT / "docs/reference/ledger.md").read_text()
    assert ledger.counts(read_table(tmp_path / "ledger.csv")) in printed
