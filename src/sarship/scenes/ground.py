"""`Ground`: a flat map in metres about a scene, in which neither 180 degrees nor a pole is special."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sarship.scenes.scene import Geolocation

EARTH_RADIUS_M = 6_371_008.8
METRES_A_DEGREE = EARTH_RADIUS_M * math.pi / 180
NODE_PX, FEWEST_NODES, MOST_NODES = 256, 5, 100  # of the grid that stands in for the scene's own geolocation
INVERSE_STEPS = 8

Box = tuple[float, float, float, float]  # west, south, east, north, with west <= east


def to_unit_vectors(lonlat: NDArray) -> NDArray:
    lon, lat = np.radians(lonlat).T
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def from_unit_vectors(xyz: NDArray) -> NDArray:
    x, y, z = xyz.T
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1))


def metres_between(first: NDArray, second: NDArray) -> NDArray:
    """Along the great circle between positions (N, 2) in degrees."""
    chord = np.linalg.norm(to_unit_vectors(first) - to_unit_vectors(second), axis=-1)
    return 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / 2, 1))


def bilinear(grid: NDArray, col: NDArray, row: NDArray) -> NDArray:
    """Values (N, channels) of a grid (rows, cols, channels) between its nodes, and level past its edges."""
    col, row = np.clip(col, 0, grid.shape[1] - 1.000001), np.clip(row, 0, grid.shape[0] - 1.000001)
    left, top, across, down = col.astype(int), row.astype(int), (col % 1)[:, None], (row % 1)[:, None]
    upper, lower = (grid[at, left] * (1 - across) + grid[at, left + 1] * across for at in (top, top + 1))
    return upper * (1 - down) + lower * down


class Ground:
    """The stereographic map about the scene's centre: `xy` is east and north there, and angles are true everywhere."""

    def __init__(self, geolocation: "Geolocation", height: int, width: int) -> None:
        self._size = np.array([width, height])
        self._nodes = np.clip(self._size // NODE_PX + 2, FEWEST_NODES, MOST_NODES)
        colrow = np.stack(np.meshgrid(*map(np.linspace, (0, 0), self._size, self._nodes)), -1).reshape(-1, 2)
        self._lonlat = geolocation.lonlat(colrow)
        self.centre = from_unit_vectors(to_unit_vectors(self._lonlat).mean(0))
        up, lon = to_unit_vectors(self.centre), math.radians(self.centre[0])
        east = np.array([-math.sin(lon), math.cos(lon), 0])
        self._frame = np.stack([east, np.cross(up, east), up])
        # An affine map and what it leaves over, which is small, so that the two can be undone by iteration.
        terms, xy = np.column_stack([colrow, np.ones(len(colrow))]), self.xy(self._lonlat)
        self._affine = np.linalg.lstsq(terms, xy)[0]
        self._rest = (xy - terms @ self._affine).reshape(*self._nodes[::-1], 2)
        self.radius_m = float(np.linalg.norm(xy, axis=1).max())

    def xy(self, lonlat: NDArray) -> NDArray:
        local = to_unit_vectors(lonlat) @ self._frame.T
        return 2 * EARTH_RADIUS_M * local[:, :2] / np.maximum(1 + local[:, 2:], 1e-9)

    def lonlat(self, xy: NDArray) -> NDArray:
        flat = xy / (2 * EARTH_RADIUS_M)
        return from_unit_vectors(np.column_stack([2 * flat, 1 - np.square(flat).sum(1)]) @ self._frame)

    def xy_of_pixels(self, colrow: NDArray) -> NDArray:
        """Good to a few metres in the scene, and roughly right around it. `Scene.geolocation` is exact."""
        return colrow @ self._affine[:2] + self._affine[2] + self._rest_at(colrow)

    def pixels(self, xy: NDArray) -> NDArray:
        """The inverse of `xy_of_pixels`."""
        undo = np.linalg.inv(self._affine[:2])
        colrow = first = (xy - self._affine[2]) @ undo
        for _ in range(INVERSE_STEPS):
            colrow, before = first - self._rest_at(colrow) @ undo, colrow
            if np.abs(colrow - before).max(initial=0) < 0.05:
                break
        return colrow

    def steps(self, colrow: NDArray) -> NDArray:
        """The `xy` of a step of one column and of one row, (N, 2, 2)."""
        moves = np.minimum(NODE_PX, self._size / 8) * np.eye(2)
        return np.stack(
            [
                (self.xy_of_pixels(colrow + move) - self.xy_of_pixels(colrow - move)) / (2 * move.sum())
                for move in moves
            ],
            1,
        )

    def north_rad(self, lonlat: NDArray) -> NDArray:
        """How far clockwise of the map's y true north lies."""
        east, north = (self.xy(lonlat + np.array([0, 1e-4])) - self.xy(lonlat)).T
        return np.arctan2(east, north)

    def boxes(self, margin_m: float) -> list[Box]:
        """One box of degrees around the scene, or two if it lies across 180."""
        margin = margin_m / METRES_A_DEGREE + 0.01 * self.radius_m / METRES_A_DEGREE
        south, north = self._lonlat[:, 1].min() - margin, self._lonlat[:, 1].max() + margin
        turned = (self._lonlat[:, 0] - self.centre[0] + 180) % 360 - 180
        if max(north, -south) > 89 or np.ptp(turned) > 180:
            return [(-180, -90 if south < -80 else south, 180, 90 if north > 80 else north)]
        margin /= math.cos(math.radians(max(north, -south)))
        west, east = self.centre[0] + turned.min() - margin, self.centre[0] + turned.max() + margin
        turns = [turn for turn in (-360, 0, 360) if west + turn < 180 and east + turn > -180]
        return [(max(west + turn, -180), south, min(east + turn, 180), north) for turn in turns]

    @cached_property
    def pixel_area_m2(self) -> float:
        return abs(float(np.linalg.det(self._affine[:2])))

    def _rest_at(self, colrow: NDArray) -> NDArray:
        return bilinear(self._rest, *(colrow * (self._nodes - 1) / self._size).T)
