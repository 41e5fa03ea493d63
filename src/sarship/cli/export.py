from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import Overwrite, say


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or file.")],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="OUT.onnx")],
    overwrite: Overwrite = False,
) -> None:
    """Write a model as ONNX."""
    from sarship import catalogue

    catalogue.export(model, out, overwrite=overwrite)
    say(f"Wrote {out}.")
