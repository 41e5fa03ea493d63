import numpy as np
import pytest

from sarship.datasets.loading import open_dataset
from sarship.scaling import Scaling
from sarship.settings import override
from sarship.training.batches import Batches
from sarship.training.library import Library
from sarship.training.pane import Pane
from sarship.training.recipe import Recipe


def test_a_box_stays_on_its_pixels_however_the_pane_is_turned():
    pixels = np.zeros((20, 30), np.uint8)
    pixels[2:5, 7:16] = 1
    seen = set()
    for seed in range(60):
        pane = Pane(pixels, np.array([[7.0, 2, 16, 5]]), np.zeros(1, int)).turned(np.random.default_rng(seed))
        rows, cols = np.nonzero(pane.pixels)
        assert pane.xyxy.tolist() == [[cols.min(), rows.min(), cols.max() + 1, rows.max() + 1]]
        seen.add((pane.pixels.shape, *pane.xyxy[0]))
    assert len(seen) == 8


@pytest.mark.parametrize(
    "changes", [{"simulated": 1}, {"simulated": 0}, {"simulated": 0.5, "whole": True, "mosaic": 1}]
)
def test_boxes_lie_in_the_window_and_on_bright_pixels(labelled, changes):
    recipe = override(Recipe(), {f"windows.{key}": value for key, value in changes.items()})
    batches, rng = Batches(Library(open_dataset(labelled).samples, 0, []), recipe, Scaling()), np.random.default_rng(0)
    brighter = []
    for _ in range(80):
        pane = batches.window(rng, 128)
        assert pane.pixels.shape == (128, 128)
        assert ((pane.xyxy >= 0) & (pane.xyxy <= 128.001)).all()
        for left, top, right, bottom in pane.xyxy.astype(int):
            brighter.append(pane.pixels[top : bottom + 1, left : right + 1].max() > np.median(pane.pixels))
    assert len(brighter) > 50
    assert np.mean(brighter) > 0.95


def test_hard_windows_are_eased_in():
    windows = override(Recipe(), {"windows.easing": 1000}).windows
    half = windows.after(500)
    assert (half.simulated, half.tones, max(half.sides)) == (windows.simulated / 2, windows.tones / 2, 256)
    assert windows.after(1000) == windows
