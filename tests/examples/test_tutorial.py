"""The tutorial, run as a reader would."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from browsing import lines, opened
from manual import DOCS, blocks, follow


def assert_names_the_shortcut(summary):
    text = " ".join(summary.split())
    assert "fair depends on sensors:" in text and "leaky depends on light:" in text
    step = re.search(
        r"Swapping light moves the policy of leaky most \(h = 0.\d+\), and .*? since step (\d+)",
        text,
    )
    assert 256 <= int(step[1]) <= 768 and "differ by more than chance" in text


def assert_confirms_the_cure(printed):
    text = " ".join(printed.split())
    assert "The agent is cured" in text and "light was `needed`, and is now `not needed`" in text
    leaky, repaired, fair = map(float, re.findall(r"\.zip: ([\d.]+) ±", text))
    assert leaky < 11 and repaired > fair - 0.5 > 15


def test_the_tutorial_finds_and_removes_the_shortcut_and_its_report_opens_with_it(tmp_path, browser):
    for printed in (follow("tutorial.md", tmp_path), "".join(blocks("tutorial.md", "text"))):
        assert_names_the_shortcut(printed)
        assert_confirms_the_cure(printed)
    with opened(browser, tmp_path / "results/diagnosis/index.html") as page:
        assert_names_the_shortcut(page.inner_text(".summary"))
        assert page.locator(".summary").bounding_box()["y"] < 200 and page.is_visible(".summary ~ figure img")
        assert page.locator("[data-verdict=needed] td:first-child").all_inner_texts() == ["sensors", "light"]
        page.click(".bar:has-text('light')")
        fair, leaky = (values[-1] for _, values in lines(page, "groups-plot"))
        assert fair < 0.1 and leaky > 0.4
        for kind, start in {"PDF": b"%PDF", "CSV": b"agent,"}.items():
            with page.expect_download() as download:
                page.click(f".lead figcaption a:text('{kind}')")
            assert Path(download.value.path()).read_bytes().startswith(start)


def test_the_notebook_finds_it_too(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # tests run side by side
    notebook = nbformat.read(DOCS / "tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output["data"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    diagnosis, comparisons, figure, reliance, _ = shown
    assert_names_the_shortcut(diagnosis["text/plain"])
    assert "<img" in diagnosis["text/html"] and "<table" in comparisons["text/html"] and "image/png" in figure
    assert "not needed" in reliance["text/html"] and (tmp_path / "results/notebook/index.html").is_file()
