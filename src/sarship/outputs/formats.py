"""Choosing a writer by a file's suffix."""

from collections.abc import Callable
from pathlib import Path

from sarship.detection.detections import Detections
from sarship.errors import SarshipError
from sarship.files import check_writable, whole_file
from sarship.outputs.coco import write_coco
from sarship.outputs.tables import write_csv
from sarship.outputs.vectors import write_geojson, write_geopackage, write_kml

WRITERS: dict[str, Callable[[Detections, Path], None]] = {
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
    ".csv": write_csv,
    ".kml": write_kml,
    ".json": write_coco,
}


def check_destination(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in WRITERS:
        raise SarshipError(f"Cannot tell a format from the name {path}. End it with one of: {', '.join(WRITERS)}.")
    check_writable(path, overwrite=overwrite)


def save(ships: Detections, path: Path, *, overwrite: bool) -> None:
    check_destination(path, overwrite=overwrite)
    with whole_file(path) as draft:
        WRITERS[path.suffix.lower()](ships, draft)
