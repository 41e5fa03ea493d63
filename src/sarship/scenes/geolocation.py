"""Longitude and latitude of a raster's pixels, from its transform, control points or RPCs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import rasterio.transform
import rasterio.warp
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.io import DatasetReader

from sarship.scenes.ground import EARTH_RADIUS_M, from_unit_vectors, to_unit_vectors

WGS84 = "EPSG:4326"
MAX_SPLINE_POINTS = 600  # a thin-plate spline costs the cube of its points


@dataclass(frozen=True)
class Mapped:
    """A `Geolocation` from any function of pixel positions."""

    source: str
    locate: Callable[[NDArray], NDArray]

    def lonlat(self, colrow: NDArray) -> NDArray:
        if not len(colrow):
            return np.empty((0, 2))
        lon, lat = self.locate(np.asarray(colrow, float)).T
        return np.stack([(lon + 180) % 360 - 180, lat], -1)

    def spacing_m(self, colrow: NDArray) -> float:
        here, east, south = to_unit_vectors(self.lonlat(colrow + np.array([[0, 0], [1, 0], [0, 1]])))
        return EARTH_RADIUS_M * math.sqrt(np.linalg.norm(np.cross(east - here, south - here)))


def raster_geolocation(raster: DatasetReader) -> Mapped | None:
    """None unless the raster says where on Earth it lies: a transform with no CRS could be in any units."""
    transform, crs = raster.transform, raster.crs
    if _on_earth(crs) and not transform.is_identity and not transform.is_degenerate:
        matrix = np.array(transform).reshape(3, 3)[:2]
        name = crs.to_string() if len(crs.to_string()) < 20 else "custom CRS"
        return Mapped(f"transform, {name}", lambda colrow: to_wgs84(crs, colrow @ matrix[:, :2].T + matrix[:, 2]))

    points, crs = raster.gcps
    if len(points) >= 3:
        colrow = np.array([(point.col, point.row) for point in points])
        xy = np.array([(point.x, point.y) for point in points])
        in_degrees = (np.abs(xy) <= [360, 90]).all() and np.ptp(xy, axis=0).max() > 0
        if (_on_earth(crs) or in_degrees) and np.linalg.matrix_rank(colrow - colrow[0]) == 2:
            lonlat = to_wgs84(crs, xy) if _on_earth(crs) else xy
            return Mapped(f"{len(points)} control points", _spline(colrow, lonlat))

    if rpcs := raster.rpcs:

        def at_sea_level(colrow: NDArray) -> NDArray:
            with rasterio.transform.RPCTransformer(rpcs) as transformer:
                return np.column_stack(transformer.xy(colrow[:, 1], colrow[:, 0], offset="ul"))

        return Mapped("rational polynomial coefficients", at_sea_level)
    return None


def _on_earth(crs: CRS | None) -> bool:
    return crs is not None and (crs.is_geographic or crs.is_projected)


def to_wgs84(crs: CRS, xy: NDArray) -> NDArray:
    return np.column_stack(rasterio.warp.transform(crs, WGS84, xy[:, 0], xy[:, 1]))


def _spline(colrow: NDArray, lonlat: NDArray) -> Callable[[NDArray], NDArray]:
    """A thin-plate spline through the control points."""
    from scipy.interpolate import RBFInterpolator

    colrow, first = np.unique(colrow, axis=0, return_index=True)
    neighbours = None if len(colrow) <= MAX_SPLINE_POINTS else 100
    scale = np.ptp(colrow, axis=0).max()
    spline = RBFInterpolator(colrow / scale, to_unit_vectors(lonlat[first]), neighbors=neighbours)
    return lambda where: from_unit_vectors(spline(where / scale))
