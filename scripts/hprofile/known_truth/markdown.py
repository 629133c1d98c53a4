"""The benchmark's tables as text."""

import pandas as pd


def markdown_table(table: pd.DataFrame, corner: str) -> str:
    """Format a table with aligned columns. `corner` heads its index."""
    lines = [[corner, *table.columns], ["---"] * (1 + table.shape[1]), *table.reset_index().to_numpy().tolist()]
    widths = [max(len(str(cell)) for cell in column) for column in zip(*lines, strict=True)]
    padded = (" | ".join(str(cell).ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines)
    return "\n".join(f"| {line} |" for line in padded)
