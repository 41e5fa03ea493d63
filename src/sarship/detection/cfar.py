"""The classical baseline: a two-parameter, constant false-alarm rate (CFAR) detector on amplitude."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.detection.candidates import Candidates
from sarship.detection.tiles import TILE_PX
from sarship.scaling import block_means, level_floor

BLOCK_PX = 8  # the background is measured on blocks: it changes slowly, and the ring is wide
RING_BLOCKS = 13
CENSOR_SIGMAS = 5.0  # blocks with a pixel this bright are left out of the second pass, in place of a fixed guard ring
SIGMAS_AT_HALF = 8.0  # score = z / (z + this), for z standard deviations over the background
HULL_SIGMAS = 4.0  # a hull is the connected area over this,
HULL_SHARE = 0.12  # and its box holds what reaches this share of its peak, which leaves out the sidelobes


class CfarFinder:
    threshold = 0.5
    scoring_threshold = 0.35
    window_px = longest_px = TILE_PX
    margin_px = 32
    near_miss = 1.0
    knows_water = False
    runs_on = "OpenCV"

    def __init__(self) -> None:
        self.class_names = ["ship"]

    def find(self, windows: Sequence[tuple[NDArray, float]], threshold: float) -> list[Candidates]:
        return [self._find(amplitude, level, threshold) for amplitude, level in windows]

    def _find(self, amplitude: NDArray, level: float, threshold: float) -> Candidates:
        sigmas = _sigmas(amplitude, level)
        needed = SIGMAS_AT_HALF * threshold / max(1 - threshold, 1e-6)
        hulls = cv2.morphologyEx((sigmas > min(HULL_SIGMAS, needed)).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(hulls)
        found = []
        for label in np.unique(labels[sigmas > needed]):
            left, top, width, height, _ = stats[label]
            area = np.s_[top : top + height, left : left + width]
            hull = np.where(labels[area] == label, sigmas[area], 0)
            peak = hull.max()
            rows, cols = np.nonzero(hull >= HULL_SHARE * peak)
            # The 2 x 2 mean at a pixel covers that pixel and the ones above and to the left of it.
            box = [left + cols.min() - 0.5, top + rows.min() - 0.5, left + cols.max() + 0.5, top + rows.max() + 0.5]
            found.append([*box, peak / (peak + SIGMAS_AT_HALF)])
        table = np.array(found).reshape(-1, 5)
        return Candidates.of(table[:, :4], table[:, 4], np.zeros(len(table), int))


def _sigmas(amplitude: NDArray, level: float) -> NDArray:
    """How many standard deviations each 2 x 2 mean stands over the background around it."""
    smooth = cv2.blur(np.multiply(amplitude, np.float32(1 / level), dtype=np.float32), (2, 2))
    data = block_means((amplitude > 0).astype(np.float32), BLOCK_PX)
    moments = np.stack([block_means(smooth, BLOCK_PX), block_means(smooth**2, BLOCK_PX)], -1)
    peaks = block_means(cv2.dilate(smooth, np.ones((3, 3))), BLOCK_PX)
    least_spread = max(0.02, level_floor(amplitude) / level / 4)

    def background(weight: NDArray) -> tuple[NDArray, NDArray]:
        ring = (RING_BLOCKS, RING_BLOCKS)
        weight = weight.astype(np.float32) + 1e-4 * data
        mean, square = np.moveaxis(cv2.blur(moments * weight[..., None], ring), -1, 0) / (cv2.blur(weight, ring) + 1e-9)
        return mean, np.sqrt(np.maximum(square - mean**2, least_spread**2))

    # A first guess by medians, which ships do not disturb.
    typical = cv2.medianBlur(moments[..., 0], 5)
    typical_spread = cv2.medianBlur(np.sqrt(np.maximum(moments[..., 1] - moments[..., 0] ** 2, least_spread**2)), 5)
    usable = data > 0.5
    mean, spread = background(usable & (peaks < typical + CENSOR_SIGMAS * typical_spread))
    mean, spread = background(usable & (peaks < mean + CENSOR_SIGMAS * spread))
    smooth -= cv2.resize(mean, smooth.shape[::-1])
    smooth /= cv2.resize(spread, smooth.shape[::-1])
    return smooth
