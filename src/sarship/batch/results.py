"""One scene's stored result: its tables, what they were made from, and how long that took."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import shapely

import sarship
from sarship.detection.detections import BESIDE, COLUMNS, Detections, SceneSummary
from sarship.errors import SarshipError
from sarship.files import walk
from sarship.scenes.remote import Url
from sarship.table import OUTLINE, Schema, Table

FORMAT_VERSION = 1
KIND = "sarship batch result"


def stamp(source: Path | Url) -> dict[str, Any]:
    """What tells an input from any other, and from itself once changed, without reading it."""
    if isinstance(source, Url):
        return {"url": str(source), "sha256": _digest(source.full), "version": source.version()}
    if not source.exists():
        raise SarshipError(f"{source} does not exist.")
    # Beside a file lie those that give its place or its fields, such as .tfw, .aux.xml and .prj.
    beside = (
        source.with_suffix(suffix) for suffix in (".tfw", ".pgw", ".jgw", ".wld", ".prj", f"{source.suffix}.aux.xml")
    )
    files = [path.stat() for path in (walk(source) if source.is_dir() else (source, *beside)) if path.exists()]
    sizes, times = [each.st_size for each in files], [each.st_mtime_ns for each in files]
    return {"path": str(source.absolute()), "bytes": sum(sizes), "modified": _digest([sizes, times])[:16]}


def file_name(source: Path | Url, provenance: Mapping[str, Any]) -> str:
    """Another input, model or setting gives another name, so no result is ever written over."""
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", source.parts[-1])[:100]
    return f"{readable}.{_digest(provenance)[:16]}.json"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def encode(ships: Detections, provenance: Mapping[str, Any], timings: Mapping[str, Any]) -> bytes:
    content = {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "sarship": sarship.__version__,
        **provenance,
        "timings": timings,
        "scene": dataclasses.asdict(ships.scenes[0]),
        "class_names": ships.class_names,
        "tables": {name: table.plain() for name, table in {"ships": ships, **ships.beside}.items()},
    }
    return json.dumps(content, default=lambda outline: outline.wkt).encode()


def read_result(path: str | Path, name: str | None = None) -> Detections:
    """The ships in one of a batch's result files, under the scene's stored name or `name`."""
    try:
        content = json.loads(Path(path).read_bytes())
        if content["kind"] != KIND:
            raise ValueError(content["kind"])
        if content["format_version"] > FORMAT_VERSION:
            raise SarshipError(
                f"{path} has format version {content['format_version']}; this sarship reads {FORMAT_VERSION}. "
                "Upgrade sarship."
            )
        scene = content["scene"] | {"name": name or content["scene"]["name"], "notes": tuple(content["scene"]["notes"])}
        schemas = {"ships": COLUMNS, **BESIDE}
        tables = {
            key: _table(schemas[key], cells | {"scene": scene["name"]}) for key, cells in content["tables"].items()
        }
        return Detections(tables.pop("ships").columns, [SceneSummary(**scene)], content["class_names"], tables)
    except (ValueError, KeyError, TypeError) as error:
        raise SarshipError(f"{path} is not a {KIND}, or is damaged. Delete it, and run the batch again.") from error


def _table(schema: Schema, cells: dict[str, Any]) -> Table:
    for name, column in cells.items():
        if name == OUTLINE:
            cells[name] = shapely.from_wkt(column)
        elif name != "scene" and schema[name][0] is not float and name != "id":
            cells[name] = [(value or "").removesuffix("Z" * (name == "time")) for value in column]
    return Table(schema, cells)
