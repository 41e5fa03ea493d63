"""Images that show the same ground: copies, and tiles that overlap."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

PEAK_REACH_PX = 12  # landmarks are the brightest points within this distance, which every tile agrees on
PATCH_PX = 24
CELL_PX = 3
KEYS = 4  # each landmark's 64 bits give this many keys, so that JPEG noise in some leaves others whole
MOST_LANDMARKS = 400
COMMON_KEY = 12  # a key found in more images than this is a pattern, not a place
VOTES = 6
THUMBNAIL_PX = 16
SAME_THUMBNAIL = 0.9995


@dataclass(frozen=True)
class Signature:
    thumbnail: NDArray  # unit vector
    keys: NDArray  # (landmarks, KEYS) of the speckle around each landmark
    places: NDArray  # (landmarks, 2) row, col


def signature(amplitude: NDArray) -> Signature:
    pixels = amplitude.astype(np.float32)
    small = cv2.resize(pixels, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA).ravel()
    small -= small.mean()
    smooth = cv2.blur(pixels, (CELL_PX, CELL_PX))
    reach = np.ones((2 * PEAK_REACH_PX + 1,) * 2)
    peaks = (smooth == cv2.dilate(smooth, reach)) & (smooth > cv2.blur(smooth, (CELL_PX, CELL_PX)))
    places = np.argwhere(peaks[PATCH_PX:-PATCH_PX, PATCH_PX:-PATCH_PX]) + PATCH_PX
    # Spread over the image, since an overlap may lie in its dullest corner.
    places = places[np.argsort(smooth[*places.T] % 0.37, kind="stable")[:MOST_LANDMARKS]]
    pairs = np.random.default_rng(0).integers(-PATCH_PX + 1, PATCH_PX, (2, 2, KEYS, 28))
    first, second = (smooth[places[:, 0, None, None] + rows, places[:, 1, None, None] + cols] for rows, cols in pairs)
    keys = (first > second) @ (1 << np.arange(28)) * KEYS + np.arange(KEYS)
    return Signature(small / (np.linalg.norm(small) or 1), keys, places)


def copies(signatures: Sequence[Signature]) -> set[tuple[int, int]]:
    """Pairs of indices whose thumbnails agree: the same picture, even resized or compressed again."""
    thumbnails = np.stack([each.thumbnail for each in signatures])
    found = set()
    for first in range(0, len(thumbnails), 1024):
        for row, col in np.argwhere(thumbnails[first : first + 1024] @ thumbnails.T > SAME_THUMBNAIL).tolist():
            if first + row < col:
                found.add((first + row, col))
    return found


def overlaps(signatures: Sequence[Signature]) -> dict[tuple[int, int], tuple[int, int]]:
    """Pairs of indices that share landmarks, and the rows and columns that they are shifted by."""
    keys = np.concatenate([each.keys.ravel() for each in signatures])
    image = np.repeat(np.arange(len(signatures)), [each.keys.size for each in signatures])
    places = np.concatenate([each.places.repeat(KEYS, 0) for each in signatures])
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    shared = np.flatnonzero((counts[group] > 1) & (counts[group] <= COMMON_KEY))
    by_key = defaultdict(list)
    for key, *landmark in np.column_stack([keys[shared], image[shared], places[shared]]).tolist():
        by_key[key].append(landmark)
    matches = {(*a, *b) for found in by_key.values() for a, b in itertools.combinations(found, 2) if a[0] != b[0]}
    votes = Counter((a, b, a_row - b_row, a_col - b_col) for a, a_row, a_col, b, b_row, b_col in matches)
    return {(a, b): (rows, cols) for (a, b, rows, cols), count in reversed(votes.most_common()) if count >= VOTES}
