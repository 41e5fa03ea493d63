"""Wide, even surfaces, and the doubt that they cast on faint ships nearby.

A scrap of windy sea left inside a slick, or of a sandbank in a channel, looks just like a faint ship. What gives it
away is that it is no brighter than the speckle of the same surface close by, which is often out of a network's sight.
"""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.contrast import peaks
from sarship.scaling import block_means
from sarship.scenes.window import CELL_PX

BLOCK_PX = 32
EVEN_SPREAD = 0.14  # the 8 x 8 means of an even block vary less than this share: 1.2 dB
SPECKLE_SIGMAS = 6.0
REACH_BLOCKS = 12
DOUBT = 0.6  # of its score is left to such a ship, so that a clear hull stays
SURE_CONTRAST_DB = 18.0  # a slick damps the sea by 10 dB or so, and speckle adds 6
NEARLY_WHITE = 230  # in 8 bits, where a ship can be no brighter than the surface


class Surfaces:
    """Those in the `wanted` cells of one window."""

    def __init__(self, amplitude: NDArray, wanted: NDArray) -> None:
        self._amplitude, self._wanted = amplitude, wanted

    def trust(self, xyxy: NDArray) -> NDArray:
        """What to multiply the score of each box by."""
        if not len(xyxy) or min(self._amplitude.shape) < 2 * BLOCK_PX:
            return np.ones(len(xyxy))
        col, row = np.minimum(boxes.centres(xyxy) // BLOCK_PX, np.array(self._bars.shape[::-1]) - 1).astype(int).T
        return np.where(peaks(self._amplitude, xyxy) < self._bars[row, col], DOUBT, 1.0)

    @cached_property
    def _bars(self) -> NDArray:
        """For each block, the amplitude that speckle reaches on the brightest surface near it; 0 for none."""
        twos = block_means(self._amplitude, 2).astype(np.float32)
        unit = float(twos.max()) or 1.0  # squares must not overflow
        twos /= unit
        eights = block_means(block_means(twos, 2), 2)
        mean = block_means(eights, BLOCK_PX // 8)
        coarse, fine = (
            np.sqrt(np.maximum(block_means(np.square(means), BLOCK_PX // side) - mean**2, 0))
            for side, means in ((8, eights), (2, twos))
        )
        bars = unit * (mean + SPECKLE_SIGMAS * fine)
        water = block_means(self._wanted.astype(np.float32), BLOCK_PX // CELL_PX)[: len(mean), : mean.shape[1]] == 1
        even = water & (coarse < EVEN_SPREAD * mean)
        if self._amplitude.dtype == np.uint8:
            even &= bars < NEARLY_WHITE
        # A surface is two blocks wide at least, so that no ship raises its own bar.
        wide = cv2.erode(bars * even, np.ones((2, 2)), borderValue=0)
        return cv2.dilate(wide, np.ones((2 * REACH_BLOCKS + 1,) * 2))
