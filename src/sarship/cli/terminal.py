"""What the commands share: common options, and printing. Results go to standard output, all else to standard error."""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

import typer

from sarship.errors import SarshipError
from sarship.progress import Progress

BAD_INPUT, SOME_FAILED = 2, 3
BAR_AFTER_SECONDS = 0.5  # shorter work is done before a bar could be read

Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="auto takes a GPU if PyTorch has one.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. All, by default.")]
Units = Annotated[
    str | None, typer.Option(metavar="amplitude|power|db|display", help="Of the pixels. Told from them by default.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]
Data = Annotated[Path, typer.Option(metavar="DIR", help="Images with VOC, COCO or YOLO labels.")]
Changes = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def numbers(text: str, option: str, form: str) -> list[float]:
    """The numbers of an option whose value is like `form`, such as X,Y."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != len(form.split(",")) or not all(map(math.isfinite, values)):
        raise SarshipError(f"{option} takes the numbers {form}, not {text!r}.")
    return values


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns that are never cut to the terminal's width. Text goes left and numbers right."""
    body = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    numeric = [
        all(not cell or cell[-1].isdigit() or cell == "n/a" for cell in c[1:]) for c in zip(header, *body, strict=True)
    ]
    for row in (header, *body):
        cells = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
        print("  ".join(cells).rstrip())


def print_fields(fields: Mapping[str, Any], indent: str = "") -> None:
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        if isinstance(value, dict):
            print(f"{indent}{name}")
            print_fields(value, indent + "  ")
        else:
            parts = value if isinstance(value, list) else [value]
            print(f"{indent}{name:{width}}  {', '.join('unknown' if part is None else str(part) for part in parts)}")


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar that appears once the work has proved long, and only on a terminal."""
    started, turn = time.monotonic(), Lock()
    with ExitStack() as stack:

        @cache
        def bar() -> Any:
            import rich.console
            import rich.progress

            shown = stack.enter_context(
                rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True)
            )
            shown.add_task(label, total=1)
            return shown

        def advance(share: float) -> None:
            if time.monotonic() - started > BAR_AFTER_SECONDS and sys.stderr.isatty():
                with turn:
                    bar().update(bar().task_ids[0], completed=share)

        yield advance


@contextmanager
def library_log() -> Iterator[None]:
    """Show what the library logs, above any bar."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    logger, handler = logging.getLogger("sarship"), Handler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
