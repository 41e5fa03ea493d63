from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.detect import print_ships


def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path("demo")) -> None:
    """Simulate a scene, and find its ships with the real detector."""
    from sarship.demo import run_demo

    result = run_demo(folder)
    print_ships(result.ships)
    print(
        f"\nThe scene is simulated. Found {result.found} of its {result.simulated} ships, in {len(result.ships)} rows."
    )
    for name, path in result.files.items():
        print(f"  {name:8} {path}")
