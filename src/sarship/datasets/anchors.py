"""Anchor boxes by k-means on a data set's box sizes."""

import numpy as np
from numpy.typing import NDArray

ROUNDS = 100
RESTARTS = 5
MOST_BOXES = 20_000


def shape_ious(sizes: NDArray, anchors: NDArray) -> NDArray:
    """(boxes, anchors) IoU of widths and heights laid on one centre."""
    shared = np.minimum(sizes[:, None], anchors).prod(-1)
    return shared / (sizes.prod(-1)[:, None] + anchors.prod(-1) - shared)


def fit_anchors(sizes: NDArray, count: int = 9) -> NDArray:
    """(count, 2) widths and heights, small to large. The distance is 1 - IoU, so small boxes count as large ones do."""
    rng = np.random.default_rng(0)
    sizes = np.maximum(rng.permutation(sizes)[:MOST_BOXES], 1)
    fits = [_k_means(sizes, rng.choice(sizes, count, replace=len(sizes) < count)) for _ in range(RESTARTS)]
    best = max(fits, key=lambda anchors: shape_ious(sizes, anchors).max(1).mean())
    return best[np.argsort(best.prod(1), kind="stable")].round(1)


def _k_means(sizes: NDArray, anchors: NDArray) -> NDArray:
    for _ in range(ROUNDS):
        nearest, before = shape_ious(sizes, anchors).argmax(1), anchors
        anchors = np.array(
            [
                np.exp(np.log(sizes[nearest == nth]).mean(0)) if (nearest == nth).any() else old
                for nth, old in enumerate(before)
            ]
        )
        if np.array_equal(anchors, before):
            break
    return anchors
