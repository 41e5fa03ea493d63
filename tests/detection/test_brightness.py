"""Contrast, and the doubt that a bright surface casts."""

import made
import numpy as np
import pytest

from sarship import Detector
from sarship.detection.contrast import contrast_db, peaks
from sarship.detection.surfaces import DOUBT, Surfaces
from sarship.scaling import peak_power


@pytest.mark.parametrize("gain", [1e-25, 1, 1e25])
def test_peaks_equal_those_of_each_box_alone(gain):
    rng, amplitude = np.random.default_rng(0), made.sea(90, 120)
    first = rng.integers([118, 88], size=(200, 2))
    xyxy = np.hstack([first, np.minimum(first + rng.integers(2, 40, (200, 2)), [120, 90])])
    alone = [peak_power(amplitude[top:bottom, left:right] ** 2) ** 0.5 for left, top, right, bottom in xyxy]
    np.testing.assert_allclose(peaks(amplitude * np.float32(gain), xyxy) / gain, alone, rtol=1e-5)


def test_contrast_leaves_out_no_data():
    amplitude = np.full((100, 100), 10, np.uint16)
    amplitude[:, :48], amplitude[49:52, 50:53] = 0, 100
    assert contrast_db(amplitude, np.array([[48.5, 48, 54, 53], [5, 5, 9, 9]])).tolist() == pytest.approx([20, -np.inf])


def slick(scrap_gain):
    """Calm water 8 dB under the sea to its right, with a scrap of something in it."""
    amplitude = made.sea(400, 1200)
    amplitude[:, :600] *= 0.4
    amplitude[196:204, 440:462] *= scrap_gain
    amplitude[196:204, 40:62] *= scrap_gain
    return amplitude


@pytest.mark.parametrize(
    ("scrap_gain", "sea_is_land", "trust"), [(2.5, False, [DOUBT, 1]), (8, False, [1, 1]), (2.5, True, [1, 1])]
)
def test_only_what_is_no_brighter_than_water_nearby_is_doubted(scrap_gain, sea_is_land, trust):
    wanted = np.ones((25, 75), bool)
    wanted[:, 37:] = not sea_is_land
    xyxy = np.array([[440.0, 196, 462, 204], [40, 196, 62, 204]])
    assert Surfaces(slick(scrap_gain), wanted).trust(xyxy).tolist() == trust


def test_white_in_8_bits_is_never_doubted():
    pixels = np.clip(slick(30) * 2.2, 1, 255).astype(np.uint8)
    assert Surfaces(pixels, np.ones((25, 75), bool)).trust(np.array([[440.0, 196, 462, 204]])).tolist() == [1]


@pytest.mark.parametrize("dense", [False, True])
def test_a_scrap_of_sea_in_a_slick_is_no_ship_and_a_ship_there_is(detector, dense):
    amplitude = made.hull(slick(2.5)[:, 100:], 380, 100, level=200)
    made.assert_ships_at(Detector(detector.finder, dense=dense).detect(amplitude), [(380, 100)])
