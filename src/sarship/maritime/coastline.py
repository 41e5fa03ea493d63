"""The world's land from OpenStreetMap, cut once into squares of a degree and kept in a cache.

Loading the polygons whole takes more time and memory than a scene may, so a process of its own does it on first use.
"""

import importlib.metadata
import logging
import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.files import LOCK, cache_folder, exclusive, passing_folder, remove_drafts, whole_file

INDEX_VERSION = 1

logger = logging.getLogger("sarship")


def index_path() -> Path:
    """The cache file, made if it is not there."""
    path = _writable(cache_folder()) / _name()
    if path.exists():
        return path
    with exclusive(path.parent / LOCK, wait_s=600):  # many workers may come to it at once
        if not path.exists():
            logger.info("Indexing the world's coastline in %s. This is done once.", path.parent)
            remove_drafts(path.parent)
            done = subprocess.run([sys.executable, "-P", "-m", __name__, path], capture_output=True, check=False)
            if done.returncode:
                cause = (done.stderr.decode(errors="replace").strip().splitlines() or ["out of memory?"])[-1]
                raise SarshipError(
                    f"Cannot index the coastline in {path.parent} ({cause}). "
                    "Set SARSHIP_CACHE to a folder with 200 MB free, or pass --land none."
                )
    return path


@cache
def _name() -> str:
    return f"land-{INDEX_VERSION}-{importlib.metadata.version('roaring-landmask')}.sqlite"


@cache
def _writable(folder: Path) -> Path:
    if (folder / _name()).exists() or os.access(next(p for p in (folder, *folder.parents) if p.exists()), os.W_OK):
        return folder
    return passing_folder()  # as in a container with no home


class Coastline:
    name = "the built-in coastline"

    def __init__(self) -> None:
        self._path = index_path()
        self.coastal = np.array(self._rows("SELECT west, south FROM squares WHERE coastal"))

    def square(self, west: int, south: int) -> NDArray:
        """The polygons of land in one square."""
        rows = self._rows("SELECT wkb FROM squares WHERE west = ? AND south = ?", west, south)
        return shapely.get_parts(shapely.from_wkb([wkb for (wkb,) in rows]))

    def _rows(self, query: str, *values: int) -> list[tuple]:
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?immutable=1", uri=True)) as index:
                return index.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise SarshipError(f"{self._path} is damaged ({error}). Delete it, and it will be made again.") from error


def polygons_of(geometry: NDArray) -> NDArray:
    """The polygons in any geometries."""
    parts = geometry
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]


def _squares(world: NDArray) -> Iterator[tuple[int, int, bool, bytes]]:
    """Each square's corner, whether it is coastal, and its land. By halves, which cuts a continent seldom."""
    stack = [(world, shapely.bounds(world), (-180, -90, 180, 90))]
    while stack:
        land, bounds, (west, south, east, north) = stack.pop()
        left, bottom, right, top = bounds.T
        inside = (left >= west) & (bottom >= south) & (right <= east) & (top <= north)
        across = (left < east) & (bottom < north) & (right > west) & (top > south) & ~inside
        cut = polygons_of(shapely.clip_by_rect(land[across], west, south, east, north))
        land, bounds = np.concatenate([land[inside], cut]), np.concatenate([bounds[inside], shapely.bounds(cut)])
        if not len(land):
            continue
        if len(land) == 1 and land[0].area > (east - west) * (north - south) - 1e-9:
            x, y = np.mgrid[west:east, south:north].reshape(2, -1)
            yield from zip(x.tolist(), y.tolist(), repeat(False), shapely.to_wkb(shapely.box(x, y, x + 1, y + 1)))
        elif east - west > max(north - south, 1):
            middle = (west + east) // 2
            stack += [(land, bounds, half) for half in ((west, south, middle, north), (middle, south, east, north))]
        elif north - south > 1:
            middle = (south + north) // 2
            stack += [(land, bounds, half) for half in ((west, south, east, middle), (west, middle, east, north))]
        else:
            yield west, south, True, shapely.to_wkb(shapely.multipolygons(land))


def _write_index(path: Path) -> None:
    from roaring_landmask import LandmaskProvider, Shapes

    world = shapely.get_parts(shapely.from_wkb(Shapes.wkb(LandmaskProvider.Osm)))
    with whole_file(path) as draft, closing(sqlite3.connect(draft)) as index, index:
        index.execute("CREATE TABLE squares (west, south, coastal, wkb)")
        index.executemany("INSERT INTO squares VALUES (?, ?, ?, ?)", _squares(world))
        index.execute("CREATE INDEX places ON squares (west, south, coastal)")


if __name__ == "__main__":
    _write_index(Path(sys.argv[1]))
