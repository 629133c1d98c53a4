"""A result table as the page shows it."""

import pandas as pd

NUMBERED = ("seed", "step", "dose")  # the columns whose numbers name a row
SEPARATOR = " · "


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() else f"{value:.4g}"


def key_columns(table: pd.DataFrame) -> list[str]:
    """Choose as few columns of names as tell the rows apart. Where several would do, it is the earliest."""
    keys = [name for name in table if name in NUMBERED or not pd.api.types.is_numeric_dtype(table[name])]
    keys = keys or [table.columns[0]]
    distinct = len(table.drop_duplicates(keys))
    for name in keys[::-1]:
        others = [key for key in keys if key != name]
        if others and len(table.drop_duplicates(others)) == distinct:
            keys = others
    return keys


def as_text(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the rows. The key columns are joined in the first, which the page keeps in view."""
    if table.columns.empty:
        return [], []
    keys = key_columns(table)
    cells = table.astype(object).map(_format_cell)
    names = [SEPARATOR.join(filter(None, row)) for row in cells[keys].to_numpy()]
    rest = cells.drop(columns=keys)
    rows = [[name, *row] for name, row in zip(names, rest.to_numpy(), strict=True)]
    return [SEPARATOR.join(keys), *rest.columns], rows
