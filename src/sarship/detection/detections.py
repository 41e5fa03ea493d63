"""`Detections`: a table of ships, with what was searched to find them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each column's type and the decimals it is written with. Unknown values are NaN, NaT or "".
COLUMNS: dict[str, tuple[Any, int]] = {
    "id": (np.int64, 0),
    "scene": (object, 0),
    "class": (object, 0),
    "col": (float, 2),
    "row": (float, 2),
    "xmin": (float, 2),
    "ymin": (float, 2),
    "xmax": (float, 2),
    "ymax": (float, 2),
    "score": (float, 4),
    "contrast_db": (float, 1),
    "polarisation": (object, 0),
    "lon": (float, 6),
    "lat": (float, 6),
    "time": ("datetime64[ms]", 0),
    "length_m": (float, 1),
    "width_m": (float, 1),
    "axis_deg": (float, 1),
    "shore_km": (float, 2),
    "ais_status": (object, 0),
    "mmsi": (object, 0),
    "ais_distance_m": (float, 0),
}
CORNERS = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class SceneSummary:
    """What the search of one scene amounted to."""

    name: str
    width: int
    height: int
    units: str
    georeferenced: bool
    searched_px: int  # pixels that held data
    examined_px: int  # pixels that passed the screen, over all polarisations
    ships: int
    seconds: float
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        """`ships found`, `none found` or `no water searched`."""
        return "ships found" if self.ships else "none found" if self.searched_px else "no water searched"


class Detections:
    """Ships as columns of equal length.

    `ships.score` and `ships["class"]` are arrays; `ships[ships.score > 0.8]` and `ships[:10]` are `Detections`;
    iterating gives each row as a dict, with None for unknown values.
    """

    def __init__(
        self, columns: dict[str, Any], scenes: Sequence[SceneSummary] = (), class_names: Sequence[str] = ("ship",)
    ) -> None:
        """`columns` maps names to arrays or to one value for all rows. Those left out are unknown."""
        if strangers := columns.keys() - COLUMNS.keys():
            raise ValueError(f"Unknown columns: {', '.join(sorted(strangers))}")
        count = len(columns.get("score", ()))
        columns = {"id": np.arange(1, count + 1), **columns}
        self._columns = {
            name: np.array(np.broadcast_to(np.array(columns.get(name, "" if kind is object else None), kind), count))
            for name, (kind, _) in COLUMNS.items()
        }
        self.scenes = tuple(scenes)
        self.class_names = tuple(class_names)

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        """The ships of several scenes as one table, numbered anew."""
        parts = list(parts)
        columns = {name: np.concatenate([part[name] for part in (cls({}), *parts)]) for name in COLUMNS if name != "id"}
        class_names = dict.fromkeys(name for part in parts for name in part.class_names)
        return cls(columns, [scene for part in parts for scene in part.scenes], list(class_names))

    @property
    def xyxy(self) -> NDArray:
        return np.column_stack([self._columns[name] for name in CORNERS])

    def rounded(self) -> dict[str, NDArray]:
        """The columns, with no more digits than they are good for."""
        return {
            name: column.round(COLUMNS[name][1]) if column.dtype.kind == "f" else column
            for name, column in self._columns.items()
        }

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write `.geojson`, `.gpkg`, `.csv`, `.kml`, or `.json` (COCO results), whole or not at all."""
        from sarship.outputs.formats import save

        save(self, Path(path), overwrite=overwrite)

    def __len__(self) -> int:
        return len(self._columns["id"])

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str):
            return self._columns[which]
        rows = np.atleast_1d(np.arange(len(self))[which])
        return Detections({name: column[rows] for name, column in self._columns.items()}, self.scenes, self.class_names)

    def __getattr__(self, name: str) -> NDArray:
        if name not in COLUMNS:
            raise AttributeError(f"Detections has no column {name!r}")
        return self._columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        cells = []
        for column in self.rounded().values():
            if column.dtype.kind == "M":
                column = np.where(np.isnat(column), "", np.datetime_as_string(column, timezone="UTC"))
            cells.append([None if value == "" or value != value else value for value in column.tolist()])
        return (dict(zip(COLUMNS, row, strict=True)) for row in zip(*cells, strict=True))

    def __repr__(self) -> str:
        return f"<Detections: {len(self)} in {len(self.scenes)} scene{'s' * (len(self.scenes) != 1)}>"
