"""A table as CSV."""

import csv
from pathlib import Path
from typing import Any

from sarship.table import Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: Table, path: Path, name: str = "") -> None:
    """A polygon is written as WKT."""
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(table.schema)
        columns = (map(inert, cells) if table[key].dtype == object else cells for key, cells in table.plain().items())
        writer.writerows(zip(*columns, strict=True))


def inert(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
