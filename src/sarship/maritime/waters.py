"""Which cells of a scene are searched: the water and a strip of coast, inside the area of interest."""

import math

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from sarship.maritime.areas import within_180
from sarship.maritime.chart import INLAND, SHORE
from sarship.maritime.coastline import polygons_of
from sarship.maritime.land import Land, land_in
from sarship.scenes.chip import Chip, over_sea
from sarship.scenes.ground import METRES_A_DEGREE, Ground
from sarship.scenes.window import CELL_PX

# The coastline's edges are some 300 m long and miss many basins, so this much of what it calls land is searched too.
COAST_M = 500.0
BESIDE_PX, WATER_SHARE, WATER_RATIO = 8, 0.25, 1.6  # so much of the ring around a moored ship is no brighter than this
OVER_LAND_RATIO = 2.2
WIDEST_RIM_CELLS = 1000
SUBPIXEL_BITS = 4


def land_cells(ground: Ground, shape: tuple[int, int], land: Land) -> NDArray | None:
    """0 for open water, `SHORE` where a cell touches land, and `INLAND` past `COAST_M` inside it. None for no land."""
    cell_m = CELL_PX * math.sqrt(ground.pixel_area_m2)
    rim = min(math.ceil(COAST_M / cell_m) + 2, WIDEST_RIM_CELLS)
    polygons = land_in(land, ground.boxes((rim + 1) * cell_m * 1.5))
    if not len(polygons):
        return None
    cells = painted(ground, polygons, shape, rim, CELL_PX)
    inland = cv2.distanceTransform(cells, cv2.DIST_L2, 5) > COAST_M / cell_m + 1
    return np.where(inland, INLAND, SHORE * cv2.dilate(cells, np.ones((3, 3))))[rim:-rim, rim:-rim]


def interest_cells(ground: Ground, shape: tuple[int, int], aoi: NDArray) -> NDArray:
    boxes = ground.boxes(2 * CELL_PX * math.sqrt(ground.pixel_area_m2))
    polygons = polygons_of(np.concatenate([shapely.clip_by_rect(aoi, *box) for box in boxes]))
    return cv2.dilate(painted(ground, polygons, shape, 0, CELL_PX), np.ones((3, 3))) > 0


def afloat(chip: Chip, xyxy: NDArray, inland_m: float) -> bool:
    """Whether a ship that the coastline puts on land is near the coast, has water beside it, and outshines the land."""
    codes, box = chip.part(xyxy, BESIDE_PX)
    amplitude, beside = cv2.blur(over_sea(codes), (3, 3)), codes > 0
    left, top, right, bottom = box.clip(0).astype(int)
    beside[top : bottom + 1, left : right + 1] = False
    land = amplitude[beside & (amplitude >= WATER_RATIO)]
    hull = np.quantile(amplitude[top : bottom + 1, left : right + 1], 0.9)
    wet = len(land) <= (1 - WATER_SHARE) * beside.sum()
    return inland_m <= COAST_M and wet and (len(land) < 0.1 * beside.sum() or hull > OVER_LAND_RATIO * np.median(land))


def painted(ground: Ground, polygons: NDArray, shape: tuple[int, int], rim: int, cell_px: int) -> NDArray:
    """uint8 cells with a `rim` of cells around them: 1 in the `polygons`, which are in degrees and do not overlap."""
    cells = np.zeros((shape[0] + 2 * rim, shape[1] + 2 * rim), np.uint8)
    rings = shapely.segmentize(shapely.get_rings(polygons), max(ground.radius_m / 50, 100) / METRES_A_DEGREE)
    lonlat, ring = shapely.get_coordinates(rings, return_index=True)
    if len(lonlat):
        place = ground.pixels(ground.xy(lonlat)) / cell_px - 0.5 + rim
        fixed = np.rint(place.clip(-1e6, 1e6) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(cells, np.split(fixed, np.flatnonzero(np.diff(ring)) + 1), 1, shift=SUBPIXEL_BITS)
    return cells


def outline(ground: Ground, cells: NDArray, height: int, width: int) -> shapely.Geometry:
    """The true cells as a multipolygon in degrees, cut in two where it crosses 180."""
    from rasterio.features import shapes

    parts = [shapely.geometry.shape(shape) for shape, _ in shapes(cells.view(np.uint8), cells)]
    area = shapely.transform(shapely.multipolygons(parts), lambda at: np.minimum(at * CELL_PX, [width, height]))
    area = shapely.segmentize(shapely.simplify(area, CELL_PX * 0.72 * (min(cells.shape) > 32)), 512)

    def to_degrees(colrow: NDArray) -> NDArray:
        lon, lat = ground.lonlat(ground.xy_of_pixels(colrow)).T
        return np.column_stack([(lon - ground.centre[0] + 180) % 360 - 180 + ground.centre[0], lat]).round(6)

    polygons = within_180(polygons_of(np.array([shapely.make_valid(shapely.transform(area, to_degrees))])))
    return shapely.multipolygons(shapely.orient_polygons(polygons))
