"""What only looks like a ship in a radar's own geometry: azimuth ghosts, and radio interference."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.scenes.chip import Chip, over_sea
from sarship.scenes.window import CELL_PX

# A ghost is 15 to 35 dB under its source. Among ships, a chance alignment is rare, and less is proof enough;
# a town has something bright at any distance, so there more is asked.
UNDER_A_SHIP_DB, UNDER_ANYTHING_DB = 10.0, 17.0
ORDERS = {1: 0.0, -1: 0.0, 2: 8.0, -2: 8.0}  # multiples of the ghost distance, and how much fainter still each is
ALONG_SHARE, ALONG_PX, ACROSS_PX = 0.02, 3.0, 8.0  # how far off its place a ghost may lie
STREAK_RATIO, STREAK_SPAN_PX = 1.35, 24  # interference raises the rows' median this much, this far and more each way,
OVER_STREAK_RATIO = 2.0  # and a ship in it, or one whose own sidelobes it is, stands this far over its brightest


def ghost_sources(xyxy: NDArray, chips: NDArray, band: NDArray, ghost_rows: NDArray, peaks: NDArray) -> NDArray:
    """For each box, the row of the bright thing that it is a ghost of, or NaN.

    `peaks` is (polarisations, rows, cols): the brightest mean of 4 x 4 pixels in each cell.
    """
    centres, count, sources = boxes.centres(xyxy), len(xyxy), np.full(len(xyxy), np.nan)
    own = np.array(
        [
            cv2.blur(over_sea(chip.part(box, 0)[0]), (4, 4)).max() * chip.level
            for chip, box in zip(chips, xyxy, strict=True)
        ]
    )
    for order, fainter_db in ORDERS.items():
        place = centres + order * ghost_rows[:, None] * [0, 1]
        slack = np.column_stack([np.full(count, ACROSS_PX), ALONG_PX + ALONG_SHARE * abs(order) * ghost_rows])
        area, least = np.hstack([place - slack, place + slack]), own * 10 ** (fainter_db / 20)
        found = _brightest(peaks, band, area) > least * 10 ** (UNDER_ANYTHING_DB / 20)
        # The ghost is of the brightest part of a hull, which may be anywhere in its box.
        pairs = np.array(boxes.overlapping_pairs(np.vstack([area, xyxy])))
        ghost, ship = pairs[:, (pairs[0] < count) & (pairs[1] >= count)] - [[0], [count]]
        found[ghost[_brightest(peaks, band[ghost], xyxy[ship]) > least[ghost] * 10 ** (UNDER_A_SHIP_DB / 20)]] = True
        sources = np.where(found & np.isnan(sources), place[:, 1], sources)
    return sources


def _brightest(peaks: NDArray, band: NDArray, xyxy: NDArray) -> NDArray:
    cells = zip(band.tolist(), (xyxy // CELL_PX + [0, 0, 1, 1]).clip(0).astype(int).tolist(), strict=True)
    return np.array([peaks[nth, top:bottom, left:right].max(initial=0) for nth, (left, top, right, bottom) in cells])


def is_interference(chip: Chip, xyxy: NDArray) -> bool:
    """Whether the box is only a bright spot in a streak that runs along the rows."""
    inside, _ = chip.part(xyxy, 0)
    left, top, right, bottom = boxes.shifted(xyxy, -chip.window.left, -chip.window.top).astype(int).tolist()
    row = top + int(inside.argmax()) // inside.shape[1]
    sides = [
        part
        for part in (chip.codes[:, : max(left - 8, 0)], chip.codes[:, right + 8 :])
        if part.shape[1] >= STREAK_SPAN_PX
    ]
    for side in sides:
        levels = over_sea(np.partition(side, side.shape[1] // 2, 1)[:, side.shape[1] // 2])
        if levels[max(row - 1, 0) : row + 2].max() <= STREAK_RATIO * max(np.sort(levels)[len(levels) // 3], 0.5):
            return False
    peak = max((side[top : bottom + 1].max() for side in sides), default=0)
    return bool(over_sea(inside.max()) < OVER_STREAK_RATIO * over_sea(np.array(peak)))
