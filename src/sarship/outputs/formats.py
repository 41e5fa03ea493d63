"""Choosing a writer by a file's suffix."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from sarship.detection.detections import BESIDE, Detections
from sarship.errors import SarshipError
from sarship.files import check_writable, whole_file
from sarship.outputs.coco import write_coco
from sarship.outputs.tables import write_csv
from sarship.outputs.vectors import write_geojson, write_geopackage, write_kml
from sarship.table import Table

WRITERS: dict[str, Callable[[Table, Path, str], None]] = {
    ".geojson": write_geojson,
    ".gpkg": write_geopackage,
    ".csv": write_csv,
    ".kml": write_kml,
}
COCO = ".json"  # for boxes; a table without any is written as GeoJSON


def destinations(path: Path) -> dict[str, Path]:
    """The file of the ships, and of each table that may go beside it."""
    return {"ships": path} | {name: path.parent / f"{path.stem}.{name}{path.suffix}" for name in BESIDE}


def check_destination(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in (*WRITERS, COCO):
        raise SarshipError(
            f"Cannot tell a format from the name {path}. End it with one of: {', '.join(WRITERS)}, {COCO}."
        )
    for each in destinations(path).values():
        check_writable(each, overwrite=overwrite)


def save(ships: Detections, path: Path, *, overwrite: bool) -> list[Path]:
    """All files are drafted before any takes its name. One that an earlier run left, and this has no rows for, goes."""
    check_destination(path, overwrite=overwrite)
    tables, paths = {"ships": ships, **ships.beside}, destinations(path)
    with ExitStack() as drafts:
        for name, table in tables.items():
            draft = drafts.enter_context(whole_file(paths[name]))
            if path.suffix.lower() == COCO and "score" in table.schema:
                write_coco(table, ships, draft)
            else:
                WRITERS.get(path.suffix.lower(), write_geojson)(table, draft, name)
    for name in paths.keys() - tables.keys():
        paths[name].unlink(missing_ok=True)
    return [paths[name] for name in tables]
