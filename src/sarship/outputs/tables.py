"""Ships as a CSV table."""

import csv
from pathlib import Path
from typing import Any

from sarship.detection.detections import COLUMNS, Detections

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(ships: Detections, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([inert(value) for value in row.values()] for row in ships)


def inert(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
