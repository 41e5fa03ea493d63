from itertools import islice

import cv2
import numpy as np
import pytest
import torch

from sarship.datasets.loading import open_dataset
from sarship.errors import SarshipError
from sarship.scaling import Scaling
from sarship.settings import override
from sarship.training.batches import BATCHES_BETWEEN_REPEATS, Batches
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
    "changes",
    [
        {"simulated": 1},
        {"simulated": 0},
        {"simulated": 0.5, "whole": True, "mosaic": 1},
        {"simulated": 1, "ports": 1},
    ],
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


def test_a_repeated_batch_comes_back_turned_with_its_boxes_and_resumes_alike(labelled):
    recipe = override(Recipe(), {"repeats": 8, "batch": 1, "windows.sides": 128, "windows.simulated": 0})
    batches = Batches(Library(open_dataset(labelled).samples, 0, []), recipe, Scaling())
    apart = 8 * BATCHES_BETWEEN_REPEATS + 1
    steps = list(islice(batches.stream(0, torch.device("cpu")), 7 * apart + 1))

    def in_boxes(codes, targets):
        boxed = zip(targets.image, targets.xyxy.round().long(), strict=True)
        return [int(codes[nth, 0, top:bottom, left:right].sum()) for nth, (left, top, right, bottom) in boxed]

    assert len({codes.numpy().tobytes() for codes, _ in steps[::apart]}) == 8
    assert in_boxes(*steps[0])
    assert all(in_boxes(*step) == in_boxes(*steps[0]) for step in steps[::apart])
    resumed = islice(batches.stream(13, torch.device("cpu")), 12)
    assert all(torch.equal(codes, steps[nth][0]) for nth, (codes, _) in enumerate(resumed, 13))


def slanted_ship(folder):
    corners = cv2.boxPoints(((100, 90), (80, 14), 30))
    pixels = np.full((200, 200), 20, np.uint8)
    cv2.ellipse(pixels, ((99.5, 89.5), (80, 14), 30), 250, -1)
    rows, cols = np.nonzero(pixels > 100)
    upright = {"xmin": cols.min(), "ymin": rows.min(), "xmax": cols.max() + 1, "ymax": rows.max() + 1}
    rotated = {f"{axis}{nth}": value for nth, xy in enumerate(corners, 1) for axis, value in zip("xy", xy, strict=True)}
    for name, tag, values in (("upright", "bndbox", upright), ("rotated", "rotated_bndbox", rotated)):
        (folder / name).mkdir()
        inner = "".join(f"<{key}>{value}</{key}>" for key, value in values.items())
        (folder / name / "a.xml").write_text(f"<annotation><object><{tag}>{inner}</{tag}></object></annotation>")
    cv2.imwrite(str(folder / "a.png"), pixels)
    return open_dataset(folder).samples


def test_with_rotated_boxes_a_ship_lies_at_any_angle_in_a_tight_box(tmp_path):
    library = Library(slanted_ship(tmp_path), 0, [], str(tmp_path / "rotated"))
    recipe = override(Recipe(), {"windows.simulated": 0, "windows.tones": 0, "windows.zoom": (1, 1)})
    batches, rng = Batches(library, recipe, Scaling()), np.random.default_rng(0)
    errors, shortest_sides = [], []
    for pane in (batches.window(rng, 224) for _ in range(60)):
        rows, cols = np.nonzero(pane.pixels > 0.85 * pane.pixels.max())
        if len(pane.xyxy):
            errors.append(np.abs(pane.xyxy[0] - [cols.min(), rows.min(), cols.max() + 1, rows.max() + 1]).max())
            shortest_sides.append((pane.xyxy[0, 2:] - pane.xyxy[0, :2]).min())
    assert np.quantile(errors, 0.85) < 2.5
    assert min(shortest_sides) < 20
    assert max(shortest_sides) > 52


def test_a_folder_without_rotated_boxes_is_refused(tmp_path):
    with pytest.raises(SarshipError, match="rotated_bndbox"):
        Library(slanted_ship(tmp_path), 0, [], str(tmp_path / "upright"))
