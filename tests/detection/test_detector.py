import subprocess
import sys
from dataclasses import replace

import cv2
import made
import numpy as np
import pytest
import rasterio
from made import assert_ships_at, hull, sea

from sarship import Detector, open_scene
from sarship.detection import tiles
from sarship.detection.finders import NetworkFinder
from sarship.simulation.land import countryside, towns
from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import REFERENCE_SEA, ROUGH_SEA

SEAM = 1056  # where the first tile hands over to the next


@pytest.fixture(scope="module", params=["screened", "dense", "cfar"])
def any_path(request, detector):
    return Detector("cfar") if request.param == "cfar" else Detector(detector.finder, dense=request.param == "dense")


@pytest.mark.parametrize("step", range(-44, 45, 11))
def test_ships_on_a_tile_seam_and_corner_are_reported_once(any_path, step):
    points = [(SEAM + step, 300), (300, SEAM + step), (SEAM + step, SEAM + step)]
    amplitude = sea(1200, 1200)
    for point in points:
        hull(amplitude, *point, length=30)
    assert_ships_at(any_path.detect(amplitude), points)


@pytest.mark.parametrize("shape", [(801, 799), (1089, 1091), (40, 2300)])
def test_ships_in_the_images_corners_are_reported_once(any_path, shape):
    points = [(9, 6), (shape[1] - 9, shape[0] - 6)]
    amplitude = hull(hull(sea(*shape), *points[0], length=16), *points[1], length=16)
    assert_ships_at(any_path.detect(amplitude), points)


def test_a_tiny_image_has_its_one_ship(detector):
    assert_ships_at(detector.detect(hull(sea(20, 20), 10, 10, length=10, width=3)), [(10, 10)])


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3, 2)])
def test_a_sliver_has_no_ships(any_path, shape):
    assert len(any_path.detect(sea(*shape))) == 0


@pytest.mark.parametrize("angle", [0, 45, 90])
def test_two_hulls_2_px_apart_are_two(detector, angle):
    abeam = 4 * np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    points = [100 + abeam, 100 - abeam]
    amplitude = hull(hull(sea(200, 200), *points[0], 30, 6, angle), *points[1], 30, 6, angle)
    assert_ships_at(detector.detect(amplitude), points, within=2.5)


def test_a_boat_inside_a_tankers_box_is_a_second_ship(detector):
    amplitude = hull(hull(sea(200, 200), 100, 100, 80, 12, 45), 120, 80, 9, 3, 10)
    assert_ships_at(detector.detect(amplitude), [(100, 100), (120, 80)])


@pytest.mark.parametrize("size", [300, 1300])
def test_a_bright_cross_of_sidelobes_is_one_ship(detector, size):
    amplitude = hull(sea(size, size), 150, 150, level=3000)
    lobes = 20_000 * np.abs(np.sinc(np.arange(-120, 121) / 2.3))
    amplitude[150, 30:271] = np.hypot(amplitude[150, 30:271], lobes)
    amplitude[30:271, 150] = np.hypot(amplitude[30:271, 150], lobes)
    assert_ships_at(detector.detect(amplitude), [(150, 150)])


def test_400_ships_in_one_tile_are_400(detector):
    points = [(20 + 40 * col, 20 + 40 * row) for row in range(20) for col in range(20)]
    amplitude = sea(800, 800)
    for nth, point in enumerate(points):
        hull(amplitude, *point, length=14 + nth % 7, width=4, angle=37 * nth)
    assert_ships_at(detector.detect(amplitude), points)


@pytest.mark.parametrize("pixel_m", [1, 10, 40])
def test_a_200_m_ship_is_found_at_any_useful_spacing(detector, pixel_m):
    amplitude = hull(sea(600, 600), 300, 300, 200 / pixel_m, max(32 / pixel_m, 1.5))
    ships = detector.detect(amplitude, pixel_size_m=pixel_m)
    assert_ships_at(ships, [(300, 300)], within=10)
    assert not ships.scenes[0].notes


@pytest.mark.parametrize("col", [500, SEAM - 120, SEAM])
@pytest.mark.parametrize("angle", [0, 35])
def test_a_ship_400_px_long_is_one_whole_ship(detector, col, angle):
    ships = detector.detect(hull(sea(900, 1500), col, 450, 400, 56, angle))
    assert_ships_at(ships, [(col, 450)], within=25)
    assert ships.xmax - ships.xmin == pytest.approx(400 if angle == 0 else 360, rel=0.15)


def test_spacing_too_coarse_for_ships_is_said(detector):
    assert "too coarse" in detector.detect(sea(99, 99), pixel_size_m=200).scenes[0].notes[0]


@pytest.mark.parametrize("gain", [1e-3, 1, 100])
def test_empty_sea_dark_or_bright_has_none_found(any_path, gain):
    power = REFERENCE_SEA.power(np.random.default_rng(0), (1500, 1500))
    assert any_path.detect(60 * gain * np.sqrt(power)).scenes[0].status == "none found"


@pytest.mark.parametrize("side", [200, 1500])
@pytest.mark.parametrize("value", [np.uint16(0), np.uint16(60), np.uint8(0), np.uint8(90), np.float32("nan")])
def test_a_constant_image_has_no_water_searched(detector, value, side):
    assert detector.detect(np.full((side, side), value)).scenes[0].status == "no water searched"


def test_all_land_has_no_ships(detector):
    rng, shape = np.random.default_rng(0), (700, 700)
    power = (countryside(rng, shape) + towns(rng, shape)) * REFERENCE_SEA.speckle(rng, shape)
    assert len(detector.detect(150 * np.sqrt(power))) == 0


@pytest.mark.parametrize(("water", "most_examined"), [(REFERENCE_SEA, 0.25), (ROUGH_SEA, 0.75)])
def test_the_screen_skips_most_water_and_keeps_the_ships(detector, water, most_examined):
    pixels = SimulatedScene(2200, 2200, 30, (15, 30), water).pixels()
    screened, dense = detector.detect(pixels), Detector(detector.finder, dense=True).detect(pixels)
    assert len(dense) == 30
    assert_ships_at(screened, np.column_stack([dense.col, dense.row]), within=1.5)
    assert screened.scenes[0].examined_px < most_examined * dense.scenes[0].examined_px


def test_a_threshold_only_drops_rows(detector):
    pixels = SimulatedScene(600, 600, 20, (9, 25)).pixels()
    low, high = (Detector(detector.finder, threshold=threshold).detect(pixels) for threshold in (0.05, 0.55))
    assert 0 < len(high) < len(low)
    np.testing.assert_allclose(high.xyxy, low[low.score >= 0.55].xyxy, atol=0.1)


def test_tiles_hold_the_scenes_pixels_in_any_number_of_swaths(monkeypatch):
    monkeypatch.setattr(tiles, "BAND_BYTES", 5_000_000)
    pixels = np.random.default_rng(0).integers(1, 60_000, (2200, 3300), np.uint16)
    seen = np.zeros(pixels.shape, bool)
    scene = open_scene(pixels)
    for window, stored in tiles.read_tiles(scene, *tiles.tile_spans(scene, scene.extent, 32), 32):
        np.testing.assert_array_equal(stored[0], pixels[window.slices])
        seen[window.slices] = True
    assert seen.all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_scene(tmp_path):
    def peak_mb(width, height):
        path = tmp_path / f"{width}.tif"
        with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="uint16", tiled=True, sparse_ok=True) as raster:
            raster.write(made.three_ships().astype(np.uint16), 1, window=((height - 300, height), (width - 400, width)))
        code = f"import sarship; assert len(sarship.Detector(device='cpu', threads=2).detect({str(path)!r})) == 3\n"
        code += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        return int(subprocess.check_output([sys.executable, "-c", code])) / 1000

    usual, tenfold = peak_mb(25_000, 17_000), peak_mb(79_000, 54_000)
    assert usual < 600
    assert tenfold < 1.3 * usual


def test_a_failed_scene_fails_alone(detector, tmp_path):
    results = list(detector.detect_each([made.three_ships(), tmp_path / "absent.tif", cv2.flip(made.three_ships(), 0)]))
    assert [len(results[0]), len(results[2])] == [3, 3]
    assert "absent.tif does not exist" in str(results[1])


def test_mirror_images_agree_with_the_first_view_on_a_lopsided_window(detector):
    pixels = hull(hull(sea(160, 416), 60, 40, 40, 6, 20), 330, 110, 16, 4, 70)
    plain = NetworkFinder(replace(detector.finder.card, mirrored=False), detector.finder._engine)
    once, averaged = (Detector(finder).detect(pixels) for finder in (plain, detector.finder))
    assert not np.array_equal(once.xyxy, averaged.xyxy)
    np.testing.assert_allclose(averaged.xyxy[np.argsort(averaged.col)], once.xyxy[np.argsort(once.col)], atol=1)
