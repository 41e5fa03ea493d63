from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from sarship.cli.detect import Ais, AisOffset, Aoi, Dense, Exclude, Land, Model, PixelSize, Threshold
from sarship.cli.terminal import BAD_INPUT, SOME_FAILED, Device, Threads, Units, library_log, progress_bar, say


def batch(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Scenes, folders, globs, URLs, or .txt lists of them.")
    ],
    out: Annotated[Path, typer.Option("-o", "--out", metavar="DIR", help="Run again with the same DIR to go on.")],
    workers: Annotated[int | None, typer.Option(metavar="N", help="Processes here. One a core, by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster to work on.")] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="SUFFIX", help="Of the merged ships. gpkg and csv by default."),
    ] = None,
    model: Model = "default",
    threshold: Threshold = None,
    units: Units = None,
    pixel_size: PixelSize = None,
    aoi: Aoi = None,
    land: Land = "auto",
    exclude: Exclude = None,
    ais: Ais = None,
    ais_utc_offset: AisOffset = 0,
    dense: Dense = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Search many scenes on Dask workers, skipping those that are done."""
    from sarship.batch.run import run_batch

    options: dict[str, Any] = {"model": model, "threshold": threshold, "dense": dense, "device": device}
    options |= {"land": land, "aoi": aoi, "exclude": exclude, "ais": ais or (), "ais_utc_offset_h": ais_utc_offset}
    options |= {"units": units, "pixel_size_m": pixel_size} | ({"formats": formats} if formats else {})
    with library_log(), progress_bar("Searching") as progress:
        done = run_batch(
            inputs, out, workers=workers, scheduler=scheduler, threads=threads, progress=progress, **options
        )
    failed = done.status[done.status.status == "failed"]
    for row in failed:
        say(f"Error: {row['scene']}: {row['message']}")
    counts = ", ".join(f"{status}: {count}" for status, count in Counter(done.status.status).items())
    say(f"Ships: {len(done.ships)}. Scenes with status {counts}.")
    say(f"Wrote {', '.join(map(str, done.files))}.")
    if len(failed):
        raise typer.Exit(SOME_FAILED if len(failed) < len(done.status) else BAD_INPUT)
