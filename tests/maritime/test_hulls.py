import csv

import cv2
import made
import numpy as np
import pytest
import rasterio

from sarship import open_scene


def imaged(*shape):
    """A hull as a GRD shows it, blurred over about two pixels."""
    deck = made.hull(np.zeros((200, 200), np.float32), 100, 100, *shape)
    return np.sqrt(made.sea(200, 200) ** 2 + cv2.GaussianBlur(deck**2, (0, 0), 0.8))


@pytest.mark.parametrize("angle", [0, 30, 90, 140])
def test_a_hull_is_measured_along_its_own_axis_from_north(detector, tmp_path, angle):
    pixels = imaged(26, 5, angle)
    (ship,) = detector.detect(made.write_raster(tmp_path / "a.tif", pixels, **made.UTM))
    assert (ship["length_m"], ship["width_m"]) == (pytest.approx(260, abs=15), pytest.approx(50, abs=12))
    assert (ship["axis_deg"] - angle) % 180 == pytest.approx(90, abs=3)


def test_sidelobes_are_no_part_of_the_hull(detector):
    pixels = imaged(24, 4, 45)
    lobe = 500 / (1 + np.abs(np.arange(200) - 104) / 8)
    pixels[104] += lobe
    pixels[:, 104] += lobe
    pixels[103:106, 103:106] = 9000
    (ship,) = detector.detect(pixels, pixel_size_m=10)
    assert ship["length_m"] == pytest.approx(240, abs=20)
    assert ship["width_m"] < 55
    assert ship["axis_deg"] is None  # an array has no north


def test_pixels_need_not_be_square_or_upright(detector, tmp_path):
    transform = rasterio.Affine.translation(500_000, 5e6) @ rasterio.Affine.rotation(20) @ rasterio.Affine.scale(5, -10)
    pixels = imaged(40, 4, 0)
    (ship,) = detector.detect(made.write_raster(tmp_path / "a.tif", pixels, crs=made.UTM["crs"], transform=transform))
    assert (ship["length_m"], ship["axis_deg"]) == (pytest.approx(200, abs=15), pytest.approx(70, abs=3))


def test_real_ships_are_measured_within_21_m_of_ais_and_10_degrees(data, detector, tmp_path):
    """On the three scenes that no constant was fitted on."""
    metres, degrees = [], []
    with (data / "opensarship/ships.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["scene"] not in ("84AB", "AB15")]
    for row in rows:
        pixels = open_scene(data / "opensarship/amplitude" / row["chip"]).read()
        ships = detector.detect(made.write_raster(tmp_path / "a.tif", pixels, **made.UTM), units="amplitude")
        bow, stern = (np.array([float(row[f"{end}_{axis}"]) for axis in ("col", "row")]) for end in ("head", "tail"))
        for ship in ships[np.hypot(*(np.column_stack([ships.col, ships.row]) - (bow + stern) / 2).T) < 10][:1]:
            metres += [abs(ship["length_m"] - length)] if (length := float(row["ais_length_m"])) else []
            true_deg = np.degrees(np.arctan2(*((bow - stern) * [1, -1])))
            degrees.append(45 if ship["axis_deg"] is None else abs((ship["axis_deg"] - true_deg + 90) % 180 - 90))
    print(f"{len(metres)} lengths: {np.mean(metres):.1f} m; {len(degrees)} axes: {np.median(degrees):.1f} degrees")
    assert len(degrees) > 0.95 * len(rows)
    assert np.mean(metres) < 21
    assert np.median(degrees) < 10
