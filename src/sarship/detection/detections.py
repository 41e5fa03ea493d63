"""`Detections`: a table of ships, with what was searched to find them and what was set aside."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.scenes.chip import Chip
from sarship.table import INSTANT, OUTLINE, TEXT, Schema, Table

COLUMNS: Schema = {
    "id": (np.int64, 0),
    "scene": TEXT,
    "class": TEXT,
    "col": (float, 2),
    "row": (float, 2),
    "xmin": (float, 2),
    "ymin": (float, 2),
    "xmax": (float, 2),
    "ymax": (float, 2),
    "score": (float, 4),
    "contrast_db": (float, 1),
    "polarisation": TEXT,
    "lon": (float, 6),
    "lat": (float, 6),
    "time": INSTANT,
    "length_m": (float, 1),
    "width_m": (float, 1),
    "axis_deg": (float, 1),
    "shore_km": (float, 2),
    "ais_status": TEXT,
    "mmsi": TEXT,
    "ais_distance_m": (float, 0),
    "ais_name": TEXT,
    "ais_length_m": (float, 0),
}
CORNERS = ("xmin", "ymin", "xmax", "ymax")
# The tables that are written beside the ships.
BESIDE: dict[str, Schema] = {
    "rejected": {**COLUMNS, "reason": TEXT},
    "searched": {"scene": TEXT, "area_km2": (float, 2), OUTLINE: TEXT},
    "unseen": {
        **{name: COLUMNS[name] for name in ("scene", "mmsi", "ais_name", "ais_length_m")},
        **{name: COLUMNS[name] for name in ("col", "row", "lon", "lat", "time", "shore_km")},
        "speed_kn": (float, 1),
        "report_age_s": (float, 0),
    },
}


@dataclass(frozen=True)
class SceneSummary:
    """What the search of one scene amounted to."""

    name: str
    width: int
    height: int
    units: str
    georeferenced: bool
    searched_px: int  # pixels that held data, and were not masked
    examined_px: int  # pixels that passed the screen, over all polarisations
    ships: int
    seconds: float
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # what was run
    time: str | None = None  # UTC

    @property
    def status(self) -> str:
        """`ships found`, `none found` or `no water searched`."""
        return "ships found" if self.ships else "none found" if self.searched_px else "no water searched"


@dataclass(frozen=True)
class Pictures:
    """What the search of one scene saw, kept so that a report need not read it again."""

    overview: bytes  # a JPEG of the first polarisation,
    factor: int  # shrunk by this
    searched: bytes  # a PNG of cells, white where they were searched
    chips: dict[tuple[float, float], Chip]  # by the col and row of each ship and each thing set aside
    steps_m: list[list[float]] | None  # east and north of a step of one column and of one row


class Detections(Table):
    """Ships as columns of equal length.

    `ships.score` and `ships["class"]` are arrays; `ships[ships.score > 0.8]` and `ships[:10]` are `Detections`;
    iterating gives each row as a dict, with None for unknown values. `rejected`, `searched` and `unseen` are tables
    of what was set aside, the area searched, and the AIS vessels not seen. A selection of ships leaves them behind.
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        scenes: Sequence[SceneSummary] = (),
        class_names: Sequence[str] = ("ship",),
        beside: Mapping[str, Table] | None = None,
        pictures: Mapping[str, Pictures] | None = None,
    ) -> None:
        super().__init__(COLUMNS, {"id": np.arange(1, len(columns.get("score", ())) + 1), **columns})
        self.scenes = tuple(scenes)
        self.class_names = tuple(class_names)
        self.beside = {name: table for name, table in (beside or {}).items() if len(table)}
        self.pictures = dict(pictures or {})  # by scene

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        """The ships of several scenes as one table, numbered anew."""
        parts = list(parts)
        columns = Table.join([cls({}), *parts]).columns
        count = len(columns.pop("id"))
        beside = {
            name: Table.join(tables)
            for name in BESIDE
            if (tables := [p.beside[name] for p in parts if name in p.beside])
        }
        if rejected := beside.get("rejected"):
            beside["rejected"] = Table(rejected.schema, rejected.columns | {"id": count + 1 + np.arange(len(rejected))})
        return cls(
            columns,
            [scene for part in parts for scene in part.scenes],
            list(dict.fromkeys(name for part in parts for name in part.class_names)),
            beside,
            {name: pictures for part in parts for name, pictures in part.pictures.items()},
        )

    @property
    def xyxy(self) -> NDArray:
        return np.column_stack([self[name] for name in CORNERS])

    @property
    def rejected(self) -> Table:
        return self.beside.get("rejected") or Table(BESIDE["rejected"], {"id": []})

    @property
    def searched(self) -> Table:
        return self.beside.get("searched") or Table(BESIDE["searched"], {})

    @property
    def unseen(self) -> Table:
        return self.beside.get("unseen") or Table(BESIDE["unseen"], {})

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write `.geojson`, `.gpkg`, `.csv`, `.kml`, or `.json` (COCO results), whole or not at all.

        The other tables go beside it, as STEM.rejected.SUFFIX and so on. Returns the files written.
        """
        from sarship.outputs.formats import save

        return save(self, Path(path), overwrite=overwrite)

    def report(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the HTML report, for ships from a `Detector(pictures=True)`."""
        from sarship.outputs.report import save_report

        save_report(self, Path(path), overwrite=overwrite)

    def __getitem__(self, which: Any) -> Any:
        part = super().__getitem__(which)
        if isinstance(part, Table):
            return Detections(part.columns, self.scenes, self.class_names, pictures=self.pictures)
        return part

    def __repr__(self) -> str:
        return f"<Detections: {len(self)} in {len(self.scenes)} scene{'s' * (len(self.scenes) != 1)}>"
