import re
import subprocess
import sys

import pytest

import reference
from hprofile.replication import ledger, matching
from hprofile.stats.results import read_table
from workflows import ROOT, layout_of


def test_the_generated_reference_is_up_to_date():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def test_the_site_builds_without_a_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_links_from_outside_the_site_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        assert (ROOT / path).exists(), path
        headings = re.findall(r"^#+ (.*)", (ROOT / (path or page)).read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


def test_the_published_ledger_follows_from_the_laptop_studys_results():
    folder = ROOT / "docs/results/laptop"
    measured = ledger.table(matching.evidence(layout_of("laptop", folder)))
    assert ledger.in_words(measured) == ledger.in_words(read_table(folder / "replication/ledger.csv"))
    page = " ".join((ROOT / "docs/findings.md").read_text().split())
    counts = measured["verdict"].value_counts()
    assert f"{counts['holds in a designed game']} hold and {counts['fails in a designed game']} fail" in page
