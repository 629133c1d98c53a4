"""A sample sheet: CSV or TSV with a row for each checkpoint or run, as people and spreadsheets save it."""

import codecs
import csv
import difflib
import io
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from hprofile.errors import HProfileError

COLUMNS = ("path", "group", "seed", "step", "environment")
_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")  # of a number


class Row(NamedTuple):
    line: int
    path: str
    group: str | None
    seed: int | None
    step: int | None
    environment: str | None


def _text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise HProfileError(f"cannot read the sheet {path}: {error.strerror}.") from error
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise HProfileError(f"{path} is a workbook. Save the sheet as CSV or TSV.")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", "replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")  # Excel's on Windows


def _clean(cell: str) -> str:
    return re.sub("[\u200b\ufeff]", "", cell).strip()


def _column(cell: str) -> str:
    name = cell.lower().lstrip("# ")
    return name.removesuffix("s") if name.removesuffix("s") in COLUMNS else name


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]], str]:
    """The header, the rows under it with their line numbers, and the delimiter that finds the most columns."""
    text, best = _text(path), None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, list(map(_clean, cells))) for cells in reader]
        except csv.Error as error:
            raise HProfileError(f"{path}, line {reader.line_num}: {error}. Save the sheet as CSV or TSV.") from error
        for index, (_, cells) in enumerate(rows):
            header = list(map(_column, cells))
            known = len(set(header) & set(COLUMNS))
            if "path" in header and (best is None or known > best[0]):
                best = known, header, rows[index + 1 :], delimiter
    if best is None:
        raise HProfileError(f"{path} has no header with a column `path`. The columns are {', '.join(COLUMNS)}.")
    return best[1:]


def _number(text: str, delimiter: str) -> int | None:
    """Where semicolons part the cells, 10.000 is ten thousand, and elsewhere 10,000 is."""
    text = re.sub(r"[\s_'’]", "", unicodedata.normalize("NFKC", text)).lower()
    if text in _EMPTY:
        return None
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*((?!\1)[.,]0+)?", text):
        usual = "." if delimiter == ";" else ","
        if text.count(grouped[1]) == 1 and not grouped[2] and grouped[1] != usual and text.endswith("000"):
            raise ValueError(f"could be {text[:-4]} or {text[:-4]}000. Write it without a separator")
        return int(text.removesuffix(grouped[2] or "").replace(grouped[1], ""))
    if match := re.fullmatch(r"\+?(\d+(?:[.,]\d+)?(?:e\+?\d\d?)?)([km]?)", text):
        number = Decimal(match[1].replace(",", ".")) * {"": 1, "k": 1000, "m": 10**6}[match[2]]
        if number == int(number):
            return int(number)
    raise ValueError("must be a whole number, 0 or more")


def _check_header(path: Path, header: list[str]) -> None:
    """Other columns are the user's own, but a misspelt one would be passed over without a word."""
    for name in COLUMNS:
        if header.count(name) > 1:
            raise HProfileError(f"{path} has two columns called `{name}`.")
        others = [cell for cell in header if cell not in COLUMNS]
        near = [cell for cell in others if name in cell or cell == name[:3]]
        if name not in header and (near := near or difflib.get_close_matches(name, others, 1, 0.75)):
            raise HProfileError(f"{path} has a column `{near[0]}`. Call it `{name}`, or something unlike that.")


def read_sheet(path: Path) -> Iterator[Row]:
    header, rows, delimiter = _table(path)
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
                numbers[name] = _number(row.get(name, ""), delimiter)
            except ValueError as error:
                raise HProfileError(f"{path}, line {line}: the {name} {row[name]!r} {error}.") from None
        for name in ("path", "group", "environment"):
            if row.get(name) == "":
                raise HProfileError(f"{path}, line {line}: the {name} is empty. Every row needs its own.")
        yield Row(line, row["path"], row.get("group"), numbers["seed"], numbers["step"], row.get("environment"))
