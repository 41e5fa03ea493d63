import numpy as np
import pytest
import shapely

from sarship.simulation.ports import Berths
from sarship.simulation.scatterers import Deck, Frame, imaged


@pytest.mark.parametrize("looks", [1, 4])
def test_imaging_keeps_the_mean_power_and_has_the_speckle_of_its_looks(looks):
    power = imaged(np.random.default_rng(0), np.full((400, 400), 5, np.float32), looks, 1.5)
    assert power.mean() == pytest.approx(5, rel=0.03)
    assert power.mean() ** 2 / power.var() == pytest.approx(looks, rel=0.08)


def test_a_decks_echo_lies_within_its_outline():
    deck, field = Deck(Frame(np.array([60.0, 50]), 0.6), 80, 14, 0.2), np.zeros((100, 120), np.float32)
    deck.draw(np.random.default_rng(0), field, 20)
    rows, cols = np.nonzero(field)
    assert len(rows) > 200
    assert shapely.contains_xy(shapely.Polygon(deck.outline()).buffer(1.5), cols + 0.5, rows + 0.5).all()


@pytest.mark.parametrize("quarter_turns", range(4))
def test_ships_are_moored_on_the_water_along_the_quay_and_apart(quarter_turns):
    land = np.zeros((600, 600), np.uint8)
    land[:300] = 1
    land = np.ascontiguousarray(np.rot90(land, quarter_turns))
    berths = Berths(np.random.default_rng(0), land, 40)
    berths.moor(1.5)
    hulls = [shapely.Polygon(deck.outline()) for deck in berths.decks]
    middles = np.array([deck.frame.origin for deck in berths.decks]).clip(0, 599).astype(int)
    assert len(hulls) > 8
    assert not land[middles[:, 1], middles[:, 0]].any()
    assert np.median(np.abs(middles[:, 1 - quarter_turns % 2] - 300)) < 15
    assert shapely.union_all(hulls).area > 0.97 * sum(hull.area for hull in hulls)
