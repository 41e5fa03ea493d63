import made
import numpy as np
import pytest

from sarship import Detector

GHOST_ROWS = 463  # in the middle of IW2: 4.7 km


@pytest.fixture
def search(tmp_path, detector):
    return lambda pixels: detector.detect(made.product(tmp_path / "a.SAFE", pixels))


def test_a_ghost_is_set_aside_and_two_ships_of_like_brightness_at_its_distance_stay(search):
    pixels = made.sea(900, 700)
    for col, levels in ((150, (4000, 400)), (500, (1200, 900))):
        for row, level in zip((200, 200 + GHOST_ROWS), levels, strict=True):
            made.hull(pixels, col, row, level=level)
    ships = search(pixels)
    made.assert_ships_at(ships, [(150, 200), (500, 200), (500, 200 + GHOST_ROWS)])
    made.assert_ships_at(ships.rejected, [(150, 200 + GHOST_ROWS)])
    assert ships.rejected.reason[0].startswith("azimuth ghost")


def test_a_faint_ship_off_the_ghosts_place_stays(search):
    pixels = made.hull(made.sea(900, 700), 150, 200, level=4000)
    places = [(150, 130 + GHOST_ROWS), (220, 200 + GHOST_ROWS)]
    for col, row in places:
        made.hull(pixels, col, row, level=400)
    made.assert_ships_at(search(pixels), [(150, 200), *places])


def test_the_source_of_a_ghost_need_not_be_a_ship(search):
    pixels = made.hull(made.sea(900, 700), 150, 200 + GHOST_ROWS, level=400)
    pixels[:300] *= 3 * np.exp(np.random.default_rng(0).normal(0, 0.8, (75, 175))).repeat(4, 0).repeat(4, 1).clip(0, 4)
    pixels[196:204, 146:154] = 6000
    rejected = search(pixels).rejected
    made.assert_ships_at(rejected[rejected.row > 400], [(150, 200 + GHOST_ROWS)])


def test_a_spot_in_a_streak_of_interference_is_set_aside_but_a_ship_in_it_stays(tmp_path):
    pixels = made.sea(400, 900)
    pixels[198:204] *= 2.2
    pixels[199:203, 300:306] = 420
    ships = Detector("cfar").detect(
        made.product(tmp_path / "a.SAFE", made.hull(pixels, 650, 200, angle=80, level=2500))
    )
    assert np.abs(ships.col - 650).max() < 15
    assert ships.rejected.reason[np.abs(ships.rejected.col - 303).argmin()].startswith("interference")
