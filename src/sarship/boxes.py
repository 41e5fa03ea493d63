"""Geometry of boxes, as (..., 4) arrays of xmin, ymin, xmax, ymax in continuous pixels."""

import numpy as np
from numpy.typing import NDArray

FEW_BOXES = 400  # so many are sooner compared all with all than sorted


def sizes(xyxy: NDArray) -> NDArray:
    return xyxy[..., 2:] - xyxy[..., :2]


def centres(xyxy: NDArray) -> NDArray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def areas(xyxy: NDArray) -> NDArray:
    return np.maximum(xyxy[..., 2] - xyxy[..., 0], 0) * np.maximum(xyxy[..., 3] - xyxy[..., 1], 0)


def shifted(xyxy: NDArray, cols: float, rows: float) -> NDArray:
    return xyxy + np.array([cols, rows, cols, rows], xyxy.dtype)


def clipped(xyxy: NDArray, width: float, height: float) -> NDArray:
    return xyxy.clip(0, np.array([width, height, width, height], xyxy.dtype))


def shared_areas(a: NDArray, b: NDArray) -> NDArray:
    # A column at a time: NumPy is several times slower along an axis of two.
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def ious(a: NDArray, b: NDArray) -> NDArray:
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-9)


def to_xywh(xyxy: NDArray) -> NDArray:
    return np.concatenate([xyxy[..., :2], sizes(xyxy)], -1)


def overlapping_pairs(xyxy: NDArray) -> tuple[NDArray, NDArray]:
    """The indices of every two boxes that overlap: the lower first, and in its order."""
    if len(xyxy) <= FEW_BOXES:
        left, top, right, bottom = xyxy.T.copy()
        reaches = (left[:, None] < right) & (top[:, None] < bottom)
        solid = reaches.diagonal()
        return np.divmod(np.flatnonzero(np.triu(reaches & reaches.T & solid & solid[:, None], 1)), len(xyxy))
    # Sweep along x inside strips of rows. A box enters each strip it crosses, and a pair counts in the first it shares.
    strip_px = 4 * float(np.median(sizes(xyxy)[:, 1])) + 16
    top, bottom = (xyxy[:, 1] // strip_px).astype(int), (xyxy[:, 3] // strip_px).astype(int)
    box, nth = expand(bottom - top + 1)
    strip = top[box] + nth
    along = strip * (float(np.ptp(xyxy[:, ::2])) + 1)
    order = np.argsort(along + xyxy[box, 0], kind="stable")
    box, strip, along = box[order], strip[order], along[order]
    ends = np.searchsorted(along + xyxy[box, 0], along + xyxy[box, 2])
    entry, nth = expand((ends - np.arange(len(box)) - 1).clip(0))
    one, other = box[entry], box[entry + nth + 1]
    keep = strip[entry] == np.maximum(top[one], top[other])
    keep &= shared_areas(xyxy.take(one, 0), xyxy.take(other, 0)) > 0
    return np.divmod(np.sort((np.minimum(one, other) * len(xyxy) + np.maximum(one, other))[keep]), len(xyxy))


def expand(counts: NDArray) -> tuple[NDArray, NDArray]:
    """For counts (2, 0, 3): owners (0, 0, 2, 2, 2) and their running numbers (0, 1, 0, 1, 2)."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
