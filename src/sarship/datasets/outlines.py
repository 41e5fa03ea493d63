"""Outlines of hulls, from rotated boxes in VOC files such as SSDD's. With them, an image can be turned by any angle."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.voc import number_in, parse_voc

# A hull within its rotated box, whose sides are 2 long: between an ellipse and the box itself.
_TURNS = np.arange(16) * math.pi / 8
_HULL = np.array([np.sign(each) * np.abs(each) ** 0.7 for each in (np.cos(_TURNS), np.sin(_TURNS))]).T
SAME_SHIP_IOU = 0.4


def read_outlines(path: Path, xyxy: NDArray) -> NDArray | None:
    """(ships, 16, 2): for each upright box, an outline that just fits in it. None unless the file has them all."""
    found = parse_voc(path).findall("object/rotated_bndbox") if path.is_file() else []
    if not found or not len(xyxy):
        return None
    corners = np.array([[[number_in(box, f"{axis}{nth}", path) for axis in "xy"] for nth in "1234"] for box in found])
    hulls = corners.mean(1, keepdims=True) + _HULL @ (corners[:, 1:3] - corners[:, :2]) / 2
    bounds = bounds_of(hulls)
    shared = boxes.shared_areas(xyxy[:, None], bounds)
    iou = shared / (boxes.areas(xyxy)[:, None] + boxes.areas(bounds) - shared)
    if not (iou.max(1) >= SAME_SHIP_IOU).all():
        return None
    hulls, bounds = hulls[iou.argmax(1)], bounds[iou.argmax(1), None]
    return xyxy[:, None, :2] + (hulls - bounds[..., :2]) * boxes.sizes(xyxy[:, None]) / boxes.sizes(bounds)


def bounds_of(outlines: NDArray) -> NDArray:
    return np.hstack([outlines.min(1), outlines.max(1)])
