"""A sample sheet: CSV or TSV with a row for each checkpoint or run, as people and spreadsheets save it."""

import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from hprofile.config.base import whole_number
from hprofile.errors import HProfileError

COLUMNS = ("path", "group", "seed", "step", "environment")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the last is Excel's on Windows
_HEADER = re.compile(r'^(?:.*([,;\t|]))?[ "#]*paths?[ "]*(?:([,;\t|]).*)?$', re.IGNORECASE | re.MULTILINE)
_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # of a number


class Row(NamedTuple):
    """One row of a sheet. A column that the sheet lacks is None."""

    line: int
    path: str
    group: str | None
    seed: int | None
    step: int | None
    environment: str | None


def _read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise HProfileError(f"cannot read the sheet {path}: {error.strerror}.") from error
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise HProfileError(f"{path} is a workbook. Save the sheet as CSV or TSV.")
    return str(charset_normalizer.from_bytes(raw, threshold=1, cp_isolation=_ENCODINGS).best() or "")


def _column(cell: str) -> str:
    name = cell.lower().lstrip("# ")
    return name.removesuffix("s") if name.removesuffix("s") in COLUMNS else name


def _read_table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]], str]:
    """Return the header, the rows under it with their line numbers, and the delimiter next to the column `path`."""
    text = re.sub("[\u200b\ufeff]", "", "\n".join(_read_text(path).splitlines())).replace("\xa0", " ")
    if not (header := _HEADER.search(text)):
        raise HProfileError(f"{path} has no header with a column `path`. The columns are {', '.join(COLUMNS)}.")
    delimiter = header[1] or header[2] or ","
    skipped = text.count("\n", 0, header.start())
    reader = csv.reader(io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True)
    try:
        (_, names), *rows = [(skipped + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise HProfileError(
            f"{path}, line {skipped + reader.line_num}: {error}. Save the sheet as CSV or TSV."
        ) from error
    return list(map(_column, names)), rows, delimiter


def _parse_number(text: str, delimiter: str) -> int | None:
    """Read a seed or a step. Where the delimiter is a semicolon, 10.000 is ten thousand, and elsewhere 10,000 is."""
    text = re.sub(r"[\s_'’]", "", unicodedata.normalize("NFKC", text)).upper()
    if text.lower() in _EMPTY:
        return None
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*((?!\1)[.,]0+)?", text):
        usual = "." if delimiter == ";" else ","
        if text.count(grouped[1]) == 1 and not grouped[2] and grouped[1] != usual and text.endswith("000"):
            raise ValueError(f"could be {text[:-4]} or {text[:-4]}000. Write it without a separator")
        text = text.replace(grouped[1], "")
    if not isinstance(number := whole_number(text.replace(",", ".")), int):
        raise ValueError("must be a whole number, 0 or more")
    return number


def _check_header(path: Path, header: list[str]) -> None:
    """Refuse a column that is there twice, or that looks misspelt. Any other column is the user's own."""
    for name in COLUMNS:
        if header.count(name) > 1:
            raise HProfileError(f"{path} has two columns called `{name}`.")
        others = [cell for cell in header if cell not in COLUMNS]
        near = [cell for cell in others if name in cell or cell == name[:3]]
        if name not in header and (near := near or difflib.get_close_matches(name, others, 1, 0.75)):
            raise HProfileError(f"{path} has a column `{near[0]}`. Call it `{name}`, or something unlike that.")


def read_sheet(path: Path) -> Iterator[Row]:
    """Yield a sheet's rows, leaving out blank lines, comments and repeated headers."""
    header, rows, delimiter = _read_table(path)
    _check_header(path, header)
    rows = [(line, cells) for line, cells in rows if any(cells) and list(map(_column, cells)) != header]
    rows = [(line, cells) for line, cells in rows if not cells[0].startswith("#")]
    if not rows:
        raise HProfileError(f"{path} has no rows under its header.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise HProfileError(f"{path}, line {line}: more cells than columns. Quote a cell that holds {delimiter!r}.")
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        numbers = {}
        for name in ("seed", "step"):
            try:
                numbers[name] = _parse_number(row.get(name, ""), delimiter)
            except ValueError as error:
                raise HProfileError(f"{path}, line {line}: the {name} {row[name]!r} {error}.") from None
        for name in ("path", "group", "environment"):
            if row.get(name) == "":
                raise HProfileError(f"{path}, line {line}: the {name} is empty. Every row needs its own.")
        yield Row(line, row["path"], row.get("group"), numbers["seed"], numbers["step"], row.get("environment"))
