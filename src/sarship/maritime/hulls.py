"""A ship's length, width and axis, from the pixels of its hull.

All is done in decibels, cut off at the deck's usual brightness, so that a glint weighs no more than the rest of the
deck, and its sidelobes, which lie under the deck or off the hull's line, weigh nothing.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.scaling import Scaling
from sarship.scenes.chip import Chip

CODES_A_DB = 1 / Scaling().step_db
OVER_SEA_DB = 3.0  # a hull's edge is at least this far over the water beside it,
UNDER_DECK_DB = 7.0  # and at most this far under its deck
RAMP_DB = 8.0  # over which a pixel goes from no part of the hull to wholly so
# What a radar's blur adds to the measures. Fitted to AIS on two scenes of OpenSARShip.
BLUR_PX = np.array([1.0, 1.4])
SLICES = 7
ROUND = 1.25  # anything less long for its width has no axis to tell
OFF_LINE = 2.2  # in standard deviations across the hull
AT_ONCE = 2000  # ships whose pixels are worked on together


def measure(chips: NDArray, xyxy: NDArray, steps_m: NDArray) -> NDArray:
    """Each ship's length and width in metres, and its axis in radians clockwise from y. NaN for what cannot be told.

    `steps_m` holds each ship's (x, y) of a step of one column and of one row.
    """
    measures = np.full((len(xyxy), 3), np.nan)
    for first in range(0, len(xyxy), AT_ONCE):
        hulls = {nth: _hull(chips[nth], xyxy[nth]) for nth in range(first, min(first + AT_ONCE, len(xyxy)))}
        if seen := [nth for nth, hull in hulls.items() if len(hull[0])]:
            measures[seen] = _measures((hulls[nth] for nth in seen), steps_m[seen])
    return measures


def _hull(chip: Chip, xyxy: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The row and column of each pixel of a hull, and how wholly it is one."""
    around, box = chip.part(xyxy, 5)
    left, top, right, bottom = map(round, box.tolist())
    rim = np.sort(np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]]))
    sea = max(float(rim[len(rim) // 3]), 1.0)
    codes = cv2.GaussianBlur(around.astype(np.float32), (3, 3), 0.5)
    codes = codes[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
    bright = np.sort(codes[codes > (sea + codes.max(initial=0)) / 2])
    if not len(bright):
        return bright, bright, bright
    deck = float(bright[len(bright) // 2])
    edge = min(max(sea + OVER_SEA_DB * CODES_A_DB, deck - UNDER_DECK_DB * CODES_A_DB), deck - 1)
    rows, cols = np.nonzero(codes > edge)
    return rows, cols, np.minimum((codes[rows, cols] - edge) / min(RAMP_DB * CODES_A_DB, deck - edge), 1)


def _measures(hulls: Iterable[tuple[NDArray, NDArray, NDArray]], steps_m: NDArray) -> NDArray:
    """The pixels of all hulls lie in one list, ship after ship."""
    parts = list(zip(*hulls, strict=True))
    rows, cols, solid = (np.concatenate(part).astype(float) for part in parts)
    counts = np.array([len(each) for each in parts[0]])
    ship, starts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
    pixel_m = np.sqrt(np.abs(np.linalg.det(steps_m)))
    steps = (steps_m / pixel_m[:, None, None])[ship]
    x, y = cols * steps[:, 0].T + rows * steps[:, 1].T
    weight = solid

    def mean(values: NDArray) -> NDArray:
        return np.asarray(np.add.reduceat(weight * values, starts) / np.add.reduceat(weight, starts))

    for _ in range(3):
        x, y = x - mean(x)[ship], y - mean(y)[ship]
        angle = np.arctan2(2 * mean(x * y), mean(y * y - x * x)) / 2
        sin, cos = np.sin(angle)[ship], np.cos(angle)[ship]
        along, across = x * sin + y * cos, x * cos - y * sin
        beam = mean(across**2)[ship] + 1 / 12
        weight = solid * np.exp(-np.square(across**2 / (beam * OFF_LINE**2)))

    # The length is that of the hull's shadow on its axis, and the width is that of its median slice.
    lane = np.arange(len(counts)) * (np.ptp(along) + 4)  # each ship has its own stretch of one line
    order = np.argsort(along + lane[ship])
    line, weight, solid = (along + lane[ship])[order], weight[order], solid[order]
    ends = np.column_stack([starts, starts + counts - 1])
    area, filled = np.cumsum(weight), np.cumsum(solid)
    before, middles = (area - weight)[starts, None], area - weight / 2
    wanted = before + (area[ends[:, 1:]] - before) * [0.01, 0.99]
    stern, bow = np.interp(wanted.clip(middles[ends[:, :1]], middles[ends[:, 1:]]), middles, line).T
    length = (bow - stern) / 0.98 + 0.5
    cuts = np.linspace(stern - 0.5, bow + 0.5, SLICES + 1, axis=1)
    behind = np.interp(np.minimum(cuts, line[ends[:, 1:]]), line, filled)
    behind = np.where(cuts < line[starts, None], (filled - solid)[starts, None], behind)
    width = np.minimum(np.median(np.diff(behind), 1) * SLICES / (bow - stern + 1), length)
    size = np.column_stack([length, width])
    size = np.maximum(size - BLUR_PX, size / 3) * pixel_m[:, None]
    return np.column_stack([size[:, 0], size.min(1), np.where(length > ROUND * width, angle, np.nan)])
