"""The one input scaling, for training and for use: 8-bit codes of brightness relative to the local sea level.

Amplitude 0 means no data everywhere in sarship. It gets code 0.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

LEVEL_BLOCK_PX = 8  # enough pixels to average speckle out, and few enough to fit in a harbour basin
LEVEL_QUANTILE = 0.15  # water is the darkest thing in view, and may be a small part of it
DISPLAY_LEVEL_FLOOR = 4.0  # grey values under this are rounding and JPEG noise, and 8-bit sea can be all black
BLACK_DB, WHITE_DB = -6.0, 20.0  # of a picture, about the sea level


@dataclass(frozen=True)
class Scaling:
    """code = 20 log10(1 + amplitude / (toe x sea level)) / step_db, rounded and cut to 0-255."""

    toe: float = 0.1  # the logarithm flattens 20 dB under the sea, where there is only noise
    step_db: float = 0.25  # 255 steps reach 44 dB over the sea

    def codes(self, amplitude: NDArray, level: float) -> NDArray[np.uint8]:
        relative = np.multiply(amplitude, np.float32(1 / (self.toe * level)), dtype=np.float32)
        relative += 1
        return cv2.convertScaleAbs(np.log(relative, out=relative), alpha=20 / math.log(10) / self.step_db)

    def relative_amplitudes(self) -> NDArray:
        """What each of the 256 codes stands for, as a multiple of the sea level."""
        return (self.toe * (10 ** (np.arange(256) * self.step_db / 20) - 1)).astype(np.float32)


def block_means(values: NDArray, side: int) -> NDArray:
    """Means of side x side blocks, in the type of `values`. A partial block at the far edges is left out."""
    rows, cols = max(values.shape[0] // side, 1), max(values.shape[1] // side, 1)
    values = values[: rows * side, : cols * side]
    if side % 4 == 0 and values.dtype == np.float32 and min(values.shape) >= side:
        return block_means(block_means(values, 2), side // 2)  # OpenCV halves far faster; whole numbers would round
    return cv2.resize(values, (cols, rows), interpolation=cv2.INTER_AREA)


def level_floor(amplitude: NDArray) -> float:
    return DISPLAY_LEVEL_FLOOR if amplitude.dtype == np.uint8 else 0.0


def level_of_blocks(means: NDArray, floor: float) -> float:
    """The sea level from the means of blocks of `LEVEL_BLOCK_PX`; 0 where there is no data at all."""
    seen = means[means > 0]
    if not seen.size:
        return 0.0
    rank = int(seen.size * LEVEL_QUANTILE)
    return max(float(np.partition(seen, rank)[rank]), floor)


def sea_level(amplitude: NDArray) -> float:
    """The mean amplitude of the water in view."""
    means = block_means(amplitude.astype(np.float32, copy=False), LEVEL_BLOCK_PX)
    return level_of_blocks(means, level_floor(amplitude))


def to_grey(amplitude: NDArray, level: float) -> NDArray:
    """8-bit pictures as they are, and anything else in decibels about the sea `level`."""
    if amplitude.dtype == np.uint8:
        return amplitude
    decibels = 20 * np.log10(amplitude / np.float32(level or 1) + np.float32(1e-6))
    return ((decibels - BLACK_DB) * (255 / (WHITE_DB - BLACK_DB))).clip(0, 255).astype(np.uint8)


def peak_power(power: NDArray) -> float:
    """The largest mean of 2 x 2 pixels, which is what a ship's contrast is measured by."""
    return float(cv2.blur(power, (2, 2)).max())
