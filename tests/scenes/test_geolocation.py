import json

import made
import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint

from sarship import open_scene


def test_a_rotated_transform_gives_true_positions(detector, tmp_path):
    transform = rasterio.Affine(8, 6, 500_000, 6, -8, 0)  # 10 m pixels, from where UTM zone 31 meets the equator
    path = made.write_raster(tmp_path / "a.tif", made.three_ships(), crs="EPSG:32631", transform=transform)
    ships = detector.detect(path)
    east, north = 8 * ships.col + 6 * ships.row, 6 * ships.col - 8 * ships.row
    np.testing.assert_allclose(ships.lon, 3 + east / 0.9996 / 111_319.49, atol=1e-6)
    np.testing.assert_allclose(ships.lat, north / 0.9996 / 110_574.27, atol=1e-6)
    assert open_scene(path).pixel_size_m == pytest.approx(10, rel=0.01)


@pytest.mark.parametrize("crs", ["EPSG:4326", rasterio.CRS()])
@pytest.mark.parametrize(("west", "north"), [(12.0, 45.0), (179.98, -17.0), (20.0, 80.0)])
def test_control_points_give_true_positions_anywhere(detector, tmp_path, west, north, crs):
    def place(col, row):
        return (west + 1e-4 * col + 2e-5 * row + 180) % 360 - 180, north - 1e-4 * row + 2e-5 * col

    points = [GroundControlPoint(row, col, *place(col, row)) for row in (0, 150, 300) for col in (0, 200, 400)]
    ships = detector.detect(made.write_raster(tmp_path / "a.tif", made.three_ships(), gcps=points, crs=crs))
    np.testing.assert_allclose([ships.lon, ships.lat], place(ships.col, ships.row), atol=3e-6)


@pytest.mark.parametrize("profile", [{}, {"crs": "EPSG:4326"}, {"transform": made.UTM["transform"]}])
def test_pixels_are_never_written_as_degrees(detector, tmp_path, profile):
    detector.detect(made.write_raster(tmp_path / "a.tif", made.three_ships(), **profile)).save(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [(each["geometry"], each["properties"]["lon"]) for each in features] == [(None, None)] * 3
