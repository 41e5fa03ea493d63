from collections import Counter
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
    library_log,
    print_table,
    progress_bar,
    say,
)
from sarship.errors import SarshipError

if TYPE_CHECKING:
    from sarship.detection.detections import Detections

# The options that `batch` has too.
Model = Annotated[str, typer.Option(metavar="NAME|FILE", help="See `sarship models`.")]
Threshold = Annotated[float | None, typer.Option(metavar="X", help="Lowest score. The model's, by default.")]
PixelSize = Annotated[float | None, typer.Option(metavar="M", help="In metres, if the file does not say.")]
Aoi = Annotated[str | None, typer.Option(metavar="FILE|W,S,E,N", help="Search only this area.")]
Land = Annotated[str, typer.Option(metavar="auto|none|FILE", help="The land to skip. auto is OpenStreetMap's.")]
Exclude = Annotated[Path | None, typer.Option(metavar="FILE", help="Platforms and turbines to set aside.")]
Ais = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="CSV, Parquet or NMEA. Repeat for several.")]
AisOffset = Annotated[float, typer.Option(metavar="HOURS", help="How far the AIS files' clock is ahead of UTC.")]
Dense = Annotated[bool, typer.Option("--dense", help="Run the model on every pixel, unscreened.")]


def detect(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Images, Sentinel-1 products, folders of them, or URLs.")
    ],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help=".geojson, .gpkg, .csv, .kml or .json (COCO). Else a table.")
    ] = None,
    overwrite: Overwrite = False,
    model: Model = "default",
    threshold: Threshold = None,
    units: Units = None,
    pixel_size: PixelSize = None,
    time: Annotated[str | None, typer.Option(metavar="UTC", help="Of the image, if the file does not say.")] = None,
    cross_pol: Annotated[Path | None, typer.Option(metavar="FILE", help="The input's other polarisation.")] = None,
    aoi: Aoi = None,
    land: Land = "auto",
    exclude: Exclude = None,
    ais: Ais = None,
    ais_utc_offset: AisOffset = 0,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="A page to review the ships in.")] = None,
    picture: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the scene with its ships.")] = None,
    dense: Dense = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Find the ships in radar images."""
    from sarship.detection.detections import Detections
    from sarship.detection.detector import Detector
    from sarship.files import check_apart
    from sarship.outputs.formats import check_destination, destinations
    from sarship.outputs.picture import picture_paths, save_picture
    from sarship.outputs.report import check_report
    from sarship.scenes.inputs import find_inputs, open_scene
    from sarship.scenes.times import as_utc

    paths = find_inputs(inputs)
    if cross_pol and len(paths) > 1:
        raise SarshipError("--cross-pol belongs to one image. Give only one input.")
    read = [*paths.values(), cross_pol, exclude, Path(land), Path(aoi or ""), *(ais or ())]
    check_apart([*(destinations(out).values() if out else ()), report, picture], read)
    if out:
        check_destination(out, overwrite=overwrite)
    if report:
        check_report(report, overwrite=overwrite)
    pictures = picture_paths(picture, paths, overwrite=overwrite) if picture else {}
    running: dict[str, Any] = {"threshold": threshold, "dense": dense, "device": device, "threads": threads}
    chart: dict[str, Any] = {"land": land, "aoi": aoi, "exclude": exclude, "ais_utc_offset_h": ais_utc_offset}
    detector = Detector(model, **running, **chart, ais=ais or (), pictures=bool(report))
    stated: dict[str, Any] = {"units": units, "pixel_size_m": pixel_size, "time": time and as_utc(time)}
    stated["cross_pol"] = cross_pol

    done = []
    with library_log(), progress_bar("Searching") as progress:
        for result in detector.detect_each(paths, progress=progress, **stated):
            if isinstance(result, SarshipError):
                say(f"Error: {result}")
            else:
                done.append(result)
                say(summary(result))
    if not done:
        raise typer.Exit(BAD_INPUT)

    ships = Detections.concatenate(done)
    if out:
        say(f"Wrote {', '.join(map(str, ships.save(out, overwrite=overwrite)))}.")
    else:
        print_ships(ships)
    if report:
        ships.report(report, overwrite=overwrite)
        say(f"Wrote {report}.")
    for name in (scene.name for scene in ships.scenes if pictures):
        with open_scene(paths[name], **stated) as scene:
            save_picture(scene, ships[ships.scene == name], pictures[name], overwrite=overwrite)
        say(f"Wrote {pictures[name]}.")
    if len(done) < len(paths):
        say(f"{len(paths) - len(done)} of {len(paths)} inputs failed.")
        raise typer.Exit(SOME_FAILED)


def summary(ships: "Detections") -> str:
    """Of one scene."""
    (scene,) = ships.scenes
    outcome = f"{scene.ships} ship{'s' * (scene.ships != 1)}" if scene.ships else scene.status
    facts = [f"{scene.width} x {scene.height}", f"read as {scene.units}"]
    facts += [] if scene.georeferenced else ["not georeferenced"]
    lines = [f"{outcome} ({', '.join(facts)})", *scene.notes]
    for label, words in (
        ("AIS", ships.ais_status),
        ("set aside", [why.split(":")[0] for why in ships.rejected.reason]),
    ):
        if counts := Counter(filter(None, words)):
            lines.append(f"{label}: {', '.join(f'{count} {word}' for word, count in counts.most_common())}")
    return "\n".join(f"{scene.name}: {line}" for line in lines)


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
