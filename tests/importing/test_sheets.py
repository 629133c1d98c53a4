import pytest

from hprofile import HProfileError
from hprofile.importing.sheets import read_sheet

PLAIN = "path,group,seed,step\na.zip,café,0,0\nb.zip,tuned,1,20000\n"
ROWS = [("a.zip", "café", 0, 0, None), ("b.zip", "tuned", 1, 20_000, None)]


def rows(tmp_path, content):
    (tmp_path / "runs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row[1:] for row in read_sheet(tmp_path / "runs.csv")]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace("\n", "\r").encode("cp1252"),
        "\ufeff" + PLAIN.replace(",", ";").replace("\n", ";;\r\n"),
        "sep=;\nMy runs, by path; March\n\n Step ; PATH;Group ;Seeds;notes\n"
        "0;a.zip ; café;0;x, y\n;;;\n20.000;b.zip;tuned;1,0\n",
        PLAIN.replace("20000", '"20,000"') + "\n# the end\n",
        PLAIN.replace("20000", "2.00E+04").replace(",1,", ",1.0,"),
        PLAIN.replace("20000", "20\u202f000"),
    ],
)
def test_the_forms_that_spreadsheets_save_read_the_same(content, tmp_path):
    assert rows(tmp_path, content) == ROWS


def test_only_the_path_is_required(tmp_path):
    assert rows(tmp_path, "path\nlogs/ppo\n") == [("logs/ppo", None, None, None, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("20000", "20.000"), "line 3: the step '20.000' could be 20 or 20000"),
        (PLAIN.replace("20000", "20,000"), "line 3: more cells than columns"),
        (PLAIN.replace("20000", "-5"), "line 3: the step '-5' must be a whole number"),
        (PLAIN.replace("tuned", ""), "line 3: the group is empty"),
        (PLAIN.replace("step", "timesteps"), "a column `timesteps`. Call it `step`"),
        (PLAIN.replace("path", "file"), "no header with a column `path`"),
        (PLAIN.replace("group", "seed"), "two columns called `seed`"),
        ("path,step\n", "no rows"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_what_is_ambiguous_is_refused(content, message, tmp_path):
    with pytest.raises(HProfileError, match=message):
        rows(tmp_path, content)
