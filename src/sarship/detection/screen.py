"""The screen: which parts of a tile are anything but plainly empty water.

Means over 2, 4 and 8 pixels are held against the local sea level, with a bar that follows the sea's own spread.
Ships, coasts, ice and the edges of no-data all pass, and the network tells them apart.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.detection.tiles import windows_around
from sarship.scaling import LEVEL_BLOCK_PX, block_means, level_floor, level_of_blocks
from sarship.scenes.window import CELL_PX, Window

# For means over 2, 4 and 8 px: the bar in standard deviations, and its ceiling as a ratio of amplitudes.
BARS = {2: (6.4, 2.9), 4: (5.9, 2.45), 8: (5.9, 2.15)}
LOWEST_BAR = 1.1
BLOB_RATIO = 2.5


class Screen:
    """The screen over one polarisation of one tile. Only its `wanted` cells can pass."""

    def __init__(self, amplitude: NDArray, wanted: NDArray) -> None:
        self._wanted = wanted
        self._tile = Window(0, 0, *amplitude.shape)
        self._floor = level_floor(amplitude)
        ragged = [-side % CELL_PX for side in amplitude.shape]
        if any(ragged):
            amplitude = cv2.copyMakeBorder(amplitude, 0, ragged[0], 0, ragged[1], cv2.BORDER_REFLECT)
        self._amplitude, self._halved = amplitude, block_means(amplitude, 2)
        self.means: dict[int, NDArray] = {2: self._halved.astype(np.float32, copy=False)}
        for side in (4, 8, CELL_PX):
            self.means[side] = block_means(self.means[side // 2], 2)
        blocks, count = self.means[LEVEL_BLOCK_PX], CELL_PX // LEVEL_BLOCK_PX
        water = blocks if wanted.all() else blocks[wanted.repeat(count, 0).repeat(count, 1)]
        self.level = level_of_blocks(water, self._floor) or level_of_blocks(blocks, self._floor)

    def windows(self, margin_px: int) -> list[Window]:
        """Windows that hold all that passes the screen with `margin_px` around it, or else the whole tile."""
        return windows_around(self._passed() & self._wanted, margin_px, self._tile)

    def has_blob(self, length_px: int) -> bool:
        """Whether something at least this long stands clear of the sea."""
        bright = self.means[LEVEL_BLOCK_PX] > BLOB_RATIO * self.level
        if np.count_nonzero(bright) * LEVEL_BLOCK_PX < length_px:
            return False
        stats = cv2.connectedComponentsWithStats(bright.view(np.uint8))[2][1:]
        return bool(stats[:, 2:4].max() * LEVEL_BLOCK_PX >= length_px)

    def _passed(self) -> NDArray:
        # The median ignores ships, and taking the darkest neighbour lets the rim of anything larger stand out.
        local = cv2.erode(cv2.medianBlur(self.means[CELL_PX], 5), np.ones((3, 3)))
        passed = np.zeros(local.shape, bool)
        unit = float(self.means[CELL_PX].max()) or 1.0
        for side, (sigmas, ceiling) in BARS.items():
            means, count = self.means[side], CELL_PX // side
            ratio = min(max(1 + sigmas * _spread(means, 64 // side, unit), LOWEST_BAR), ceiling)
            if side == 2:  # sliding, since a boat that straddles four blocks would lose 3 dB
                means = self._best_of_four_phases()
            rows = means.reshape(-1, count, means.shape[1]).max(1)
            peaks = cv2.dilate(rows, np.ones((1, count)), anchor=(0, 0))[:, ::count]
            passed |= peaks > np.maximum(local * ratio, 2 * self._floor)
        return passed

    def _best_of_four_phases(self) -> NDArray:
        """The largest 2 x 2 mean that starts in each 2 x 2 block. Three more decimations are faster than one blur."""
        best = self._halved.copy()
        for row, col in ((0, 1), (1, 0), (1, 1)):
            shifted = block_means(self._amplitude[row:, col:], 2)
            part = best[: shifted.shape[0], : shifted.shape[1]]
            np.maximum(part, shifted, out=part)
        return best


def _spread(means: NDArray, side: int, unit: float) -> float:
    """Standard deviation over mean in the plainer of the blocks of `side`, sampled on every other row of blocks.

    The `means` are measured in a `unit` near the largest, so that their squares do not overflow.
    """
    rows = means.shape[0] // (2 * side)
    cols = max(means.shape[1] // side, 1)
    sample = means[: rows * 2 * side].reshape(rows, 2 * side, -1)[:, :side] if rows else means[None, :side]
    sample = sample[..., : cols * side] / np.float32(unit)
    total, square = (
        np.einsum("rcw->rc", columns.reshape(len(sample), cols, -1))
        for columns in (np.einsum("rhw->rw", sample), np.einsum("rhw,rhw->rw", sample, sample))
    )
    ratios = np.sort(square[square > 0] / np.square(total[square > 0])) * (sample.size // total.size)
    return math.sqrt(max(ratios[len(ratios) // 3] - 1, 0)) if ratios.size else 0.0
