"""Training windows cut from real images."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.outlines import bounds_of
from sarship.scaling import Scaling
from sarship.simulation.fields import log_uniform
from sarship.training.fleets import with_more_ships
from sarship.training.library import Image, Library
from sarship.training.pane import Pane
from sarship.training.recipe import Windows
from sarship.training.tones import encoded, retoned

SMALLEST_PANE_PX = 48
SMALLEST_SHIP_PX = 5.0  # shrinking stops when the image's typical ship is this long
ADDED_SHIPS = 0.35  # real panes that are given more ships, for each simulated window
ROTATED_SHARE = 0.5  # of the cuts from images with outlines
NEAR_ZOOM = 1.35
NEAR_SHARE = 0.65


def real_window(
    rng: Generator, side: int, library: Library, how: Windows, scaling: Scaling, *, background: bool = False
) -> Pane:
    """A window of codes. What one image leaves bare is filled from others."""
    codes = np.zeros((side, side), np.uint8)
    xyxy, class_id = [], []
    bare = [(0, 0, side, side)]
    if rng.random() < how.mosaic:
        row, col = rng.integers(side // 4, 3 * side // 4, 2).tolist()
        bare = [
            (top, left, rows, cols)
            for top, rows in ((0, row), (row, side - row))
            for left, cols in ((0, col), (col, side - col))
        ]
    while bare:
        top, left, height, width = bare.pop()
        image = library.backgrounds[rng.integers(len(library.backgrounds))] if background else library.draw(rng)
        pane, level, zoom = _cut(rng, image, (height, width), side, how)
        if not background and rng.random() < how.simulated * ADDED_SHIPS:
            pane = with_more_ships(rng, pane, level, library)
        if rng.random() < how.tones:
            pane = encoded(rng, replace(pane, pixels=retoned(rng, pane, level, zoom)), scaling)
        else:
            pane = encoded(rng, pane, scaling, level)
        rows, cols = pane.pixels.shape
        codes[top : top + rows, left : left + cols] = pane.pixels
        xyxy.append(boxes.shifted(pane.xyxy, left, top))
        class_id.append(pane.class_id)
        beside = [(top, left + cols, rows, width - cols), (top + rows, left, height - rows, width)]
        bare += [area for area in beside if min(area[2:]) >= SMALLEST_PANE_PX and not how.whole]
    return Pane(codes, np.concatenate(xyxy), np.concatenate(class_id))


def _cut(rng: Generator, image: Image, room: tuple[int, int], side: int, how: Windows) -> tuple[Pane, float, float]:
    """Pixels that fit in `room`, which is part of a window of `side`; their sea level; and their zoom."""
    band = int(rng.integers(len(image.levels)))
    pane, level = Pane(image.amplitude()[band], image.xyxy, image.class_id), image.levels[band]
    if image.outlines is not None and rng.random() < ROTATED_SHARE:
        pane = _rotated(pane, image.outlines, rng.uniform(-45, 45))
    size = np.array(pane.pixels.shape)
    zoom = _zoom(rng, image, how) * (min(side / size.max(), 1) if how.whole else 1)
    zooms = zoom * np.exp(rng.normal(0, 0.07, 2) * (zoom != 1 and not how.whole))
    span = np.minimum(np.ceil(room / zooms).astype(int), size)

    corner = rng.uniform(-0.1 * span, size - 0.9 * span)  # past the ends, so that the image's rim is seen too
    if len(pane.xyxy) and rng.random() < how.on_ships:
        corner = boxes.centres(pane.xyxy[rng.integers(len(pane.xyxy))])[::-1] - rng.uniform(0.1, 0.9, 2) * span
    top, left = corner.clip(0, size - span).astype(int)
    pane = pane.cut(top, left, *span).resized(rng, *np.rint(span * zooms).astype(int).clip(1, room))
    return pane, level, zoom


def _rotated(pane: Pane, outlines: NDArray, degrees: float) -> Pane:
    """About its middle, and at its own size. The corners that come into view hold no data."""
    rows, cols = pane.pixels.shape
    matrix = cv2.getRotationMatrix2D(((cols - 1) / 2, (rows - 1) / 2), degrees, 1)
    pixels = cv2.warpAffine(pane.pixels, matrix, (cols, rows))
    xyxy = bounds_of((outlines - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5)
    return Pane(pixels, xyxy, pane.class_id).cut(0, 0, rows, cols)


def _zoom(rng: Generator, image: Image, how: Windows) -> float:
    if rng.random() < 0.2:
        return 1.0  # the speckle as it is, untouched by resampling
    low, high = how.zoom
    if rng.random() < NEAR_SHARE:
        low, high = max(low, 1 / NEAR_ZOOM), min(high, NEAR_ZOOM)
    typical_px = float(np.median(boxes.sizes(image.xyxy).max(1))) if len(image.xyxy) else math.inf
    return log_uniform(rng, max(low, min(SMALLEST_SHIP_PX / typical_px, 1)), high)
