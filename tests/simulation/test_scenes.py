import cv2
import numpy as np
import pytest

from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import REFERENCE_SEA, ROUGH_SEA


def correlation(field, lag):
    return np.corrcoef(field[:, lag:].ravel(), field[:, :-lag].ravel())[0, 1]


@pytest.mark.parametrize(
    ("layer", "order", "width"),
    [(REFERENCE_SEA.speckle, 4.4, 2), (REFERENCE_SEA.backscatter, 25, 16), (ROUGH_SEA.backscatter, 4, 16)],
)
def test_the_sea_has_its_stated_statistics(layer, order, width):
    field = layer(np.random.default_rng(0), (1500, 1500))
    assert field.mean() == pytest.approx(1, abs=0.02)
    assert 1 / field.var() == pytest.approx(order, rel=0.08)
    assert correlation(field, width // 2) == pytest.approx(0.5, abs=0.1)


def test_ships_stand_at_their_contrast_inside_their_boxes():
    scene = SimulatedScene(1500, 900, 40)
    power = scene.pixels().astype(np.float32) ** 2
    means = cv2.blur(power, (2, 2)) / np.median(power)
    peaks = [means[top : bottom + 1, left : right + 1].max() for left, top, right, bottom in scene.xyxy.astype(int)]
    np.testing.assert_allclose(10 * np.log10(peaks), scene.contrasts_db, atol=0.8)
