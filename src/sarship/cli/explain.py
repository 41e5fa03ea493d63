from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import Overwrite, Units, numbers, say


def explain(
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="OUT.png")],
    model: Annotated[list[str] | None, typer.Option(metavar="NAME|FILE", help="A model. Repeat to compare.")] = None,
    window: Annotated[str | None, typer.Option(metavar="COL,ROW,WIDTH,HEIGHT", help="A part of the image.")] = None,
    units: Units = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw each model's detections, feature heat map and Grad-CAM."""
    from sarship import explain as explaining
    from sarship.scenes.window import Window

    part = None
    if window:
        col, row, width, height = map(int, numbers(window, "--window", "COL,ROW,WIDTH,HEIGHT"))
        part = Window(row, col, height, width)
    explaining.explain(image, model or ["default"], out, window=part, units=units, overwrite=overwrite)
    say(f"Wrote {out}.")
