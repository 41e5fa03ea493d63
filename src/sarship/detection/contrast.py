"""How bright boxes are, all of a window's at once."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes

BACKGROUND_PX = 24  # the sea that contrast is measured against reaches this far around a box, or half its length,
SAMPLES = 24  # and is sampled at this many rows and columns


def peaks(amplitude: NDArray, xyxy: NDArray) -> NDArray:
    """The amplitude of the largest mean power of 2 x 2 pixels in each box. Boxes lie in the window and have an area."""
    first, end = np.floor(xyxy[:, :2]).astype(int), np.ceil(xyxy[:, 2:]).astype(int)
    (left, top), (right, bottom) = first.min(0), end.max(0)
    part = amplitude[top:bottom, left:right]
    unit = float(part.max()) or 1.0  # squares must not overflow
    power = np.square(part / np.float32(unit), dtype=np.float32)
    halves = np.full(2, 0.5, np.float32)
    means = np.append(cv2.sepFilter2D(power, -1, halves, halves), 0)  # of a pixel and those above and to its left
    first, end = np.minimum(first + 1, end - 1) - [left, top], end - [left, top]
    heights = end[:, 1] - first[:, 1]
    box, row = boxes.expand(heights)
    runs = ((first[box, 1] + row) * power.shape[1])[:, None] + np.column_stack([first[box, 0], end[box, 0]])
    order = np.argsort(runs[:, 0])  # what lies between two runs is reduced too, so it must be little
    best = np.zeros(len(xyxy))
    np.maximum.at(best, box[order], np.maximum.reduceat(means, runs[order].ravel())[::2])
    return unit * np.sqrt(best)


def contrast_db(amplitude: NDArray, xyxy: NDArray) -> NDArray:
    """Each box's peak over the median around it; minus infinity for a box on no data."""
    if not len(xyxy):
        return np.empty(0)
    reach = np.maximum(boxes.sizes(xyxy).max(1, keepdims=True) / 2, BACKGROUND_PX)
    first, end = (xyxy[:, :2] - reach).clip(0), np.minimum(xyxy[:, 2:] + reach, amplitude.shape[::-1])
    cols, rows = (first.T[..., None] + (end - first).T[..., None] * (np.arange(SAMPLES) + 0.5) / SAMPLES).astype(int)
    around = amplitude[rows[:, :, None], cols[:, None]].reshape(len(xyxy), -1).astype(np.float32)
    around.sort()
    seen = np.count_nonzero(around, 1)
    median = around[np.arange(len(xyxy)), -1 - seen // 2]
    peak = peaks(amplitude, xyxy)
    with np.errstate(divide="ignore"):
        return np.where(peak > 0, 20 * np.log10(peak / np.where(seen, median, np.nan)), -np.inf)
