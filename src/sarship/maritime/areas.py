"""Areas and places that users give: `--aoi`, `--land FILE` and `--exclude`."""

import logging
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.maritime.coastline import polygons_of
from sarship.scenes.ground import Ground

VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".kml", ".fgb")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# GDAL goes by a file's contents, and these would send it to files and servers that the user never named.
POINTS_ELSEWHERE = re.compile(rb"<OGR|WFS_Capabilities|gdal_streamed_alg")
STRUCTURE_M = 150.0  # a detection this near a known structure is that structure, unless its `radius_m` says otherwise

Aoi = str | os.PathLike[str] | Sequence[float]

logger = logging.getLogger("sarship")


def read_aoi(aoi: Aoi) -> NDArray:
    """Polygons in degrees, from a file or from west, south, east and north."""
    if isinstance(aoi, os.PathLike) or (
        isinstance(aoi, str) and (Path(aoi).exists() or re.search("[a-df-z]", aoi, re.I))
    ):
        return polygons_of(np.array([shapely.union_all(read_polygons(Path(aoi), "--aoi"))]))
    try:
        west, south, east, north = map(float, re.split(r"[,;\s]+", aoi.strip(" []()")) if isinstance(aoi, str) else aoi)
    except ValueError:
        raise SarshipError(f"--aoi takes a file, or the four numbers W,S,E,N in degrees, not {aoi!r}.") from None
    if not (-90 <= south < north <= 90 and -360 <= min(west, east) < max(west, east) <= 360):
        raise SarshipError(f"--aoi {aoi} is no area. Give W,S,E,N in degrees: longitude first, and south before north.")
    return within_180(shapely.box([west], south, east + 360 * (east < west), north))


def read_polygons(path: Path, option: str) -> NDArray:
    polygons = polygons_of(read_geometries(path)[0])
    if not len(polygons):
        raise SarshipError(f"{path} holds no polygons, which {option} needs.")
    return within_180(polygons)


def inside(polygons: NDArray, lonlat: NDArray) -> NDArray:
    found = np.zeros(len(lonlat), bool)
    found[shapely.STRtree(shapely.points(lonlat)).query(polygons, "intersects")[1]] = True
    return found


class Structures:
    """Known platforms, turbines and the like, as points, lines or polygons."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._geometries, radius_m = read_geometries(path)
        self._radius_m = np.nan_to_num(radius_m, nan=STRUCTURE_M)
        self._tree = shapely.STRtree(self._geometries)

    def at(self, ground: Ground, lonlat: NDArray) -> NDArray:
        """Which positions are at a structure."""
        boxes = np.array(ground.boxes(self._radius_m.max(initial=0)))
        around = shapely.box(*np.vstack([boxes, boxes + np.array([360, 0, 360, 0])]).T)  # some count east up to 360
        near = np.unique(self._tree.query(around)[1])
        flat, found = shapely.transform(self._geometries[near], ground.xy), np.zeros(len(lonlat), bool)
        found[shapely.STRtree(shapely.points(ground.xy(lonlat))).query(flat, "dwithin", self._radius_m[near])[1]] = True
        return found


def read_geometries(path: Path) -> tuple[NDArray, NDArray]:
    """The valid geometries of every layer in WGS 84, and their `radius_m`, or NaN."""
    if not path.is_file():
        raise SarshipError(f"{path} does not exist.")
    if path.suffix.lower() not in VECTOR_SUFFIXES + TABLE_SUFFIXES:
        raise SarshipError(
            f"Cannot tell a format from the name {path}. Give one of: {', '.join(VECTOR_SUFFIXES)}, .csv."
        )
    geometries, radius_m = (_read_table if path.suffix.lower() in TABLE_SUFFIXES else _read_vectors)(path)
    there = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
    if not there.any() and path.suffix.lower() in VECTOR_SUFFIXES:
        raise SarshipError(f"{path} holds no shape that can be read. Check its geometry types and coordinates.")
    if not there.all():
        logger.warning(
            "%d of the features of %s have no shape that can be read, and are left out.", (~there).sum(), path
        )
    geometries, radius_m = geometries[there], radius_m[there]
    if not (np.abs(shapely.bounds(geometries)) <= [360, 90.001] * 2).all():
        raise SarshipError(
            f"{path} has coordinates that are not longitude and latitude. Save it with its CRS, or in WGS 84."
        )
    broken = ~shapely.is_valid(geometries)
    geometries[broken] = shapely.make_valid(geometries[broken])
    return geometries, radius_m


def _read_table(path: Path) -> tuple[NDArray, NDArray]:
    from sarship.sheets import LATITUDE, LONGITUDE, read_sheet

    sheet = read_sheet(path, {"lon": LONGITUDE, "lat": LATITUDE}, {"radius_m": ("radiusm", "radius")})
    return shapely.points(sheet.numbers("lon"), sheet.numbers("lat")), sheet.numbers(
        "radius_m", optional=True, whole=True
    )


def _read_vectors(path: Path) -> tuple[NDArray, NDArray]:
    import pyogrio.errors
    import pyogrio.raw

    with path.open("rb") as file:
        if POINTS_ELSEWHERE.search(file.read(4096)):
            raise SarshipError(f"{path} points at other data. Save the shapes themselves as GeoJSON or GeoPackage.")
    layers, radii = [np.empty(0, object)], [np.empty(0)]
    try:
        with warnings.catch_warnings(action="ignore"):  # of open rings and odd fields, which do no harm here
            for name, kind in pyogrio.list_layers(path.absolute()):
                if kind:
                    meta, _, wkb, fields = pyogrio.raw.read(path.absolute(), name, columns=["radius_m"], force_2d=True)
                    layers.append(_to_degrees(shapely.from_wkb(wkb, on_invalid="fix"), meta["crs"]))
                    radii.append(fields[0].astype(float) if len(fields) else np.full(len(wkb), np.nan))
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError) as error:
        raise SarshipError(f"{path} cannot be read as shapes: {str(error).split(';')[0].rstrip('.')}.") from error
    return np.concatenate(layers), np.concatenate(radii)


def _to_degrees(geometries: NDArray, crs_name: str | None) -> NDArray:
    from rasterio.crs import CRS

    from sarship.scenes.geolocation import to_wgs84

    crs = CRS.from_user_input(crs_name) if crs_name else None
    if crs is None or not crs.is_projected or not shapely.get_num_coordinates(geometries).any():
        return geometries
    centre = to_wgs84(crs, shapely.total_bounds(geometries).reshape(2, 2).mean(0, keepdims=True))[0, 0]

    def to_degrees(xy: NDArray) -> NDArray:
        lon, lat = to_wgs84(crs, xy).T
        return np.column_stack([(lon - centre + 180) % 360 - 180 + centre if np.ptp(xy[:, 0]) < 5e6 else lon, lat])

    return shapely.transform(shapely.segmentize(geometries, 5000), to_degrees)


def within_180(polygons: NDArray) -> NDArray:
    """Longitudes past 180 either way are cut off and brought round."""
    bounds = shapely.bounds(polygons)
    over = np.abs(bounds[:, ::2]).max(1) > 180
    turned = [
        shapely.transform(polygons[over], lambda lonlat, t=turn: lonlat + np.array([t, 0])) for turn in (-360, 0, 360)
    ]
    return np.concatenate(
        [polygons[~over], polygons_of(shapely.clip_by_rect(np.concatenate(turned), -180, -90, 180, 90))]
    )
