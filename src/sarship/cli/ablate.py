from pathlib import Path
from typing import Annotated

import typer

from sarship.cli.terminal import Changes, Data, Device, library_log, progress_bar, say
from sarship.settings import parse_changes


def ablate(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="dsf-net-table-3, -4 or -5, swin-paff, or a YAML file.")
    ],
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For runs and tables. Finished runs there are kept.")],
    steps: Annotated[int, typer.Option(metavar="N", help="Of each run.")] = 2000,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Of each variant. The study's, by default.")] = None,
    changes: Changes = None,
    split: Annotated[str, typer.Option(metavar="LIST", help="The list to score.")] = "test",
    transfer: Annotated[Path | None, typer.Option(metavar="DIR", help="Another data set to score unchanged.")] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Runs at once.")] = 1,
    device: Device = "auto",
) -> None:
    """Train variants of a network at equal steps, and compare them."""
    from sarship.ablation import runs

    with library_log(), progress_bar("Ablating") as progress:
        table = runs.ablate(
            study,
            data,
            out,
            steps=steps,
            seeds=seeds,
            settings=parse_changes(changes or []),
            split=split,
            transfer=transfer,
            jobs=jobs,
            device=device,
            progress=progress,
        )
    print(table.read_text(encoding="utf-8"))
    say(f"Wrote {table}, and the same as .csv and .json.")
