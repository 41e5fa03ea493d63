import os
from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import Changes, Data, Device, library_log, progress_bar
from sarship.settings import parse_changes


def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the model, checkpoints, log and curves.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The network. See `sarship models`.")] = None,
    recipe: Annotated[str, typer.Option(metavar="fast|paper", help="The settings to start from.")] = "fast",
    minutes: Annotated[float | None, typer.Option(metavar="N", help="The budget. 20 by default.")] = None,
    epochs: Annotated[float | None, typer.Option(metavar="N", help="The budget, in passes over the data.")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="The budget, in batches.")] = None,
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune from this name or file.")] = None,
    changes: Changes = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    device: Device = "auto",
) -> None:
    """Train a network on labelled images, and leave OUT/model.safetensors."""
    from sarship.training import run

    settings = parse_changes(changes or [])
    with library_log(), progress_bar("Training") as progress:
        path = run.train(
            model,
            data,
            out,
            minutes=minutes,
            epochs=epochs,
            steps=steps,
            init=init,
            recipe=recipe,
            settings=settings,
            resume=resume,
            device=device,
            progress=progress,
        )
    if os.environ.get("RANK", "0") == "0":  # under torchrun, the first process speaks for all
        print(path)
