"""`Table`: typed columns of equal length, which every writer takes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each column's type and the decimals it is written with. Unknown values are NaN, NaT or "".
Schema = Mapping[str, tuple[Any, int]]
TEXT, INSTANT = (object, 0), ("datetime64[ms]", 0)
OUTLINE = "geometry"  # a column of this name holds polygons in WGS 84; without it a row is a point at `lon`, `lat`


class Table:
    """`table.lon` and `table["lon"]` are arrays; a mask or a slice gives a table; iterating gives each row as a dict,
    with None for unknown values.
    """

    def __init__(self, schema: Schema, columns: Mapping[str, Any]) -> None:
        """`columns` maps names to arrays or to one value for all rows. Those left out are unknown."""
        if strangers := columns.keys() - schema.keys():
            raise ValueError(f"Unknown columns: {', '.join(sorted(strangers))}")
        count = next((len(column) for column in columns.values() if np.ndim(column)), 0)
        self.schema = schema
        self._columns = {
            name: np.array(np.broadcast_to(np.array(columns.get(name, "" if kind is object else None), kind), count))
            for name, (kind, _) in schema.items()
        }

    @staticmethod
    def join(parts: Iterable["Table"]) -> "Table":
        """One or more tables of one schema, end to end."""
        first, *rest = parts
        return Table(first.schema, {name: np.concatenate([p[name] for p in (first, *rest)]) for name in first.schema})

    @property
    def columns(self) -> dict[str, NDArray]:
        return dict(self._columns)

    def rounded(self) -> dict[str, NDArray]:
        """The columns, with no more digits than they are good for."""
        return {
            name: column.round(self.schema[name][1]) if column.dtype.kind == "f" else column
            for name, column in self._columns.items()
        }

    def plain(self) -> dict[str, list[Any]]:
        """The rounded columns as lists of Python values, with times as ISO text and None for unknown values."""
        cells = {}
        for name, column in self.rounded().items():
            if column.dtype.kind == "M":
                column = np.where(np.isnat(column), "", np.datetime_as_string(column, timezone="UTC"))
            cells[name] = [None if value == "" or value != value else value for value in column.tolist()]
        return cells

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str):
            return self._columns[which]
        rows = np.atleast_1d(np.arange(len(self))[which])
        return Table(self.schema, {name: column[rows] for name, column in self._columns.items()})

    def __getattr__(self, name: str) -> NDArray:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(f"{type(self).__name__} has no column {name!r}")
        return self._columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.schema, row, strict=True)) for row in zip(*self.plain().values(), strict=True))

    def __repr__(self) -> str:
        return f"<Table: {len(self)} rows of {', '.join(self.schema)}>"
