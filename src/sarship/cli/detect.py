from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sarship.cli.terminal import (
    BAD_INPUT,
    SOME_FAILED,
    Device,
    Overwrite,
    Threads,
    Units,
    print_table,
    progress_bar,
    say,
)
from sarship.errors import SarshipError

if TYPE_CHECKING:
    from sarship.detection.detections import Detections, SceneSummary


def detect(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Images, Sentinel-1 products, or folders of them.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help=".geojson, .gpkg, .csv, .kml or .json (COCO). Else a table.")
    ] = None,
    overwrite: Overwrite = False,
    model: Annotated[str, typer.Option(metavar="NAME|FILE", help="See `sarship models`.")] = "default",
    threshold: Annotated[float | None, typer.Option(metavar="X", help="Lowest score. The model's, by default.")] = None,
    units: Units = None,
    pixel_size: Annotated[float | None, typer.Option(metavar="M", help="In metres, if the file does not say.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the scene with its ships.")] = None,
    dense: Annotated[bool, typer.Option("--dense", help="Run the model on every pixel, unscreened.")] = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Find the ships in radar images."""
    from sarship.detection.detections import Detections
    from sarship.detection.detector import Detector
    from sarship.outputs.formats import check_destination
    from sarship.outputs.picture import picture_paths, save_picture
    from sarship.scenes.inputs import find_inputs, open_scene

    paths = find_inputs(inputs)
    if out:
        check_destination(out, overwrite=overwrite)
    pictures = picture_paths(picture, paths, overwrite=overwrite) if picture else {}
    detector = Detector(model, threshold=threshold, dense=dense, device=device, threads=threads)
    stated: dict[str, Any] = {"units": units, "pixel_size_m": pixel_size}

    done = []
    with progress_bar("Searching") as progress:
        for result in detector.detect_each(paths, progress=progress, **stated):
            if isinstance(result, SarshipError):
                say(f"Error: {result}")
            else:
                done.append(result)
                say(_summary(result.scenes[0]))
    if not done:
        raise typer.Exit(BAD_INPUT)

    ships = Detections.concatenate(done)
    if out:
        ships.save(out, overwrite=overwrite)
        say(f"Wrote {out}.")
    else:
        print_ships(ships)
    for name in (scene.name for scene in ships.scenes if pictures):
        with open_scene(paths[name], **stated) as scene:
            save_picture(scene, ships[ships.scene == name], pictures[name], overwrite=overwrite)
        say(f"Wrote {pictures[name]}.")
    if len(done) < len(paths):
        say(f"{len(paths) - len(done)} of {len(paths)} inputs failed.")
        raise typer.Exit(SOME_FAILED)


def _summary(scene: "SceneSummary") -> str:
    outcome = f"{scene.ships} ship{'s' * (scene.ships != 1)}" if scene.ships else scene.status
    facts = [f"{scene.width} x {scene.height}", f"read as {scene.units}"]
    facts += [] if scene.georeferenced else ["not georeferenced"]
    return "\n".join(
        [f"{scene.name}: {outcome} ({', '.join(facts)})", *(f"{scene.name}: {note}" for note in scene.notes)]
    )


def print_ships(ships: "Detections") -> None:
    """The columns that have something to say."""
    from sarship.detection.detections import COLUMNS, CORNERS

    rows = list(ships)
    hidden = {
        *CORNERS,
        *(["scene"] if len(ships.scenes) < 2 else []),
        *(["class"] if len(ships.class_names) < 2 else []),
    }
    names = [name for name in COLUMNS if name not in hidden and any(row[name] is not None for row in rows)]
    if rows:
        cells = ([f"{r[n]:.{COLUMNS[n][1]}f}" if isinstance(r[n], float) else r[n] for n in names] for r in rows)
        print_table(names, cells)
