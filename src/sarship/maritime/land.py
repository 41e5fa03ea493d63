"""Land near a scene: where it lies in the pixels, and how far each ship is from it."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import shapely
from numpy.typing import NDArray

from sarship.maritime.areas import inside, read_polygons
from sarship.maritime.coastline import polygons_of
from sarship.scenes.ground import EARTH_RADIUS_M, METRES_A_DEGREE, Box, Ground, metres_between, to_unit_vectors

ISLET_M, BY_ISLET_M = 800.0, 70.0
NEAR_DEG = 0.25  # ships this near one another share the search for the nearest coast


class Land(Protocol):
    """Land in squares of a degree, named by their south-west corners."""

    name: str
    coastal: NDArray  # (squares, 2): those with both land and water

    def square(self, west: int, south: int) -> NDArray:
        """Polygons that do not overlap."""


class LandFile:
    """A user's own land polygons."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._tree = shapely.STRtree(read_polygons(path, "--land"))
        rims = shapely.get_coordinates(shapely.segmentize(self._tree.geometries, 0.05))
        rims = np.concatenate([rims - 1e-9, rims + 1e-9])  # an edge on a whole degree belongs to both sides
        keys = np.unique(np.floor(rims.clip([-180, -90], [179.9, 89.9])) @ [1, 1j])
        self.coastal = np.column_stack([keys.real, keys.imag]).astype(int)
        self.square = lru_cache(256)(self._square)

    def _square(self, west: int, south: int) -> NDArray:
        square = shapely.box(west, south, west + 1, south + 1)
        pieces = shapely.intersection(self._tree.geometries[self._tree.query(square)], square)
        return polygons_of(np.array([shapely.union_all(pieces)]))


def land_in(land: Land, boxes: list[Box]) -> NDArray:
    """The polygons of land, cut to `boxes`."""
    pieces = [
        shapely.clip_by_rect(land.square(west, south), *box)
        for box in boxes
        for west in range(math.floor(box[0]), math.ceil(box[2]))
        for south in range(math.floor(box[1]), math.ceil(box[3]))
    ]
    return polygons_of(np.concatenate([np.empty(0, object), *pieces]))


def shore_m(land: Land, ground: Ground, lonlat: NDArray) -> NDArray:
    """The distance from each position to the nearest coast, negative on land; NaN if there is no coast at all."""
    if not len(lonlat):
        return np.empty(0)
    home = np.floor(lonlat).astype(int)
    near = {*map(tuple, _squares_with_nearest_coast(land, lonlat).tolist()), *map(tuple, home.tolist())}
    squares = {key: land.square(*key) for key in near}
    ashore = inside(np.concatenate([squares[key] for key in set(map(tuple, home.tolist()))]), lonlat)

    coast = np.concatenate([_coast(land, key, polygons) for key, polygons in squares.items()])
    if not len(coast):
        return np.where(ashore, -np.inf, np.nan)
    lines, points = (
        shapely.linestrings(ground.xy(coast.reshape(-1, 2)).reshape(-1, 2, 2)),
        shapely.points(ground.xy(lonlat)),
    )
    nearest = shapely.shortest_line(lines[shapely.STRtree(lines).nearest(points)], points)
    return metres_between(ground.lonlat(shapely.get_coordinates(nearest)[::2]), lonlat) * np.where(ashore, -1, 1)


def on_islet(land: Land, ground: Ground, lonlat: NDArray) -> NDArray:
    """Which positions are on or by a piece of land so small that a radar shows it as it would a ship."""
    found, points = np.zeros(len(lonlat), bool), shapely.STRtree(shapely.points(ground.xy(lonlat)))
    for west, south in set(map(tuple, np.floor(lonlat).astype(int).tolist())):
        polygons = land.square(west, south)
        corners = shapely.bounds(polygons).reshape(-1, 2, 2)
        islets = shapely.transform(polygons[metres_between(corners[:, 0], corners[:, 1]) < ISLET_M], ground.xy)
        found[points.query(islets, "dwithin", BY_ISLET_M)[1]] = True
    return found


def _squares_with_nearest_coast(land: Land, lonlat: NDArray) -> NDArray:
    """Every coastal square that could hold the nearest coast of some position. Most of the coast is never loaded."""
    places = to_unit_vectors((np.unique(np.floor(lonlat / NEAR_DEG), axis=0) + 0.5) * NEAR_DEG)
    away_m = EARTH_RADIUS_M * np.arccos((places @ to_unit_vectors(land.coastal + 0.5).T).clip(-1, 1))
    slack_m = (
        (1 + NEAR_DEG) / 2 * METRES_A_DEGREE * np.hypot(1, np.cos(np.radians(np.abs(land.coastal[:, 1] + 0.5) - 0.5)))
    )
    return land.coastal[(away_m - slack_m <= (away_m + slack_m).min(1, keepdims=True)).any(0)]


def _coast(land: Land, key: tuple[int, int], polygons: NDArray) -> NDArray:
    """The segments (N, 2, 2) of the polygons' rims, without those that are only cuts between two squares of land."""
    points, ring = shapely.get_coordinates(shapely.segmentize(shapely.get_rings(polygons), 0.05), return_index=True)
    segments = np.stack([points[:-1], points[1:]], 1)[ring[:-1] == ring[1:]]
    cut = np.zeros(len(segments), bool)
    for axis, side in np.ndindex(2, 2):
        on_edge = np.flatnonzero((np.abs(segments[..., axis] - key[axis] - side) < 1e-9).all(1))
        if len(on_edge):
            beyond = segments[on_edge].mean(1) + 1e-4 * (2 * side - 1) * np.eye(2)[axis]
            beyond[:, 0] = (beyond[:, 0] + 180) % 360 - 180
            neighbour = land.square(*np.floor(beyond[0]).astype(int).tolist())
            cut[on_edge] = inside(neighbour, beyond)
    return segments[~cut]
