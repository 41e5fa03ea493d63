from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.detect import print_ships, summary
from sarship.cli.terminal import library_log


def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path("demo")) -> None:
    """Simulate a Sentinel-1 product and its AIS, and find its dark vessels with the real detector."""
    from sarship.demo import run_demo

    with library_log():
        result = run_demo(folder)
    print_ships(result.ships)
    print(f"\n{summary(result.ships)}\n\nThe product and its AIS are simulated; only the coastline is real.")
    print(f"Found {result.found} of its {result.simulated} ships, in {len(result.ships)} rows.", end=" ")
    print(f"Of the {result.silent} that sent no AIS, {result.called_dark} are called dark.")
    print("\n".join(f"  {path}" for path in result.files))
    print(f"Open {result.files[-1]} to review the ships.")
