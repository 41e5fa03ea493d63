"""A ship's length, width and axis, from the pixels of its hull.

All is done in decibels, cut off at the deck's usual brightness, so that a glint weighs no more than the rest of the
deck, and its sidelobes, which lie under the deck or off the hull's line, weigh nothing.
"""

import math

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


def measure(chip: Chip, xyxy: NDArray, steps_m: NDArray) -> tuple[float, float, float]:
    """Length and width in metres, and the axis in radians clockwise from y. NaN for what cannot be told.

    `steps_m` is the (x, y) of a step of one column and of one row.
    """
    around, box = chip.part(xyxy, 5)
    left, top, right, bottom = (
        max(round(box[0]) - 1, 0),
        max(round(box[1]) - 1, 0),
        round(box[2]) + 1,
        round(box[3]) + 1,
    )
    rim = np.sort(np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]]))
    sea = max(float(rim[len(rim) // 3]), 1.0)
    codes = cv2.GaussianBlur(around.astype(np.float32), (3, 3), 0.5)[top:bottom, left:right]
    bright = np.sort(codes[codes > (sea + codes.max(initial=0)) / 2])
    if not len(bright):
        return math.nan, math.nan, math.nan
    deck = float(bright[len(bright) // 2])
    edge = min(max(sea + OVER_SEA_DB * CODES_A_DB, deck - UNDER_DECK_DB * CODES_A_DB), deck - 1)
    rows, cols = np.nonzero(codes > edge)
    solid = np.minimum((codes[rows, cols] - edge) / min(RAMP_DB * CODES_A_DB, deck - edge), 1).astype(float)
    pixel_m = math.sqrt(abs(steps_m[0, 0] * steps_m[1, 1] - steps_m[0, 1] * steps_m[1, 0]))
    xy, weight = np.column_stack([cols, rows]) @ (steps_m / pixel_m), solid

    for _ in range(3):
        off = xy - weight @ xy / weight.sum()
        (xx, cross), (_, yy) = (off.T * weight) @ off / weight.sum()
        angle = math.atan2(2 * cross, yy - xx) / 2
        along, across = (off @ [[math.sin(angle), math.cos(angle)], [math.cos(angle), -math.sin(angle)]]).T
        beam = weight @ across**2 / weight.sum() + 1 / 12
        weight = solid * np.exp(-((across**2 / (beam * OFF_LINE**2)) ** 2))

    # The length is that of the hull's shadow on its axis, and the width is that of its median slice.
    order = np.argsort(along)
    area = np.cumsum(weight[order])
    stern, bow = np.interp(area[-1] * np.array([0.01, 0.99]), area - weight[order] / 2, along[order])
    length = (bow - stern) / 0.98 + 0.5
    slices = np.interp(np.linspace(stern - 0.5, bow + 0.5, SLICES + 1), along[order], np.cumsum(solid[order]), left=0)
    width = min(np.sort(np.diff(slices))[SLICES // 2] * SLICES / (bow - stern + 1), length)
    size = np.maximum(np.array([length, width]) - BLUR_PX, np.array([length, width]) / 3) * pixel_m
    return float(size[0]), float(min(size)), angle if length > ROUND * width else math.nan
