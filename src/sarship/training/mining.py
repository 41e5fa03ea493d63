"""Mined negatives: the windows in which a model sees ships that are not there, to be shown again and again.

Looking costs a tenth of learning, and few windows hold a mistake, so this spends a CPU's steps where they count.
A window depends on its number alone, so the numbers are all that is kept.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sarship import boxes
from sarship.detection.finders import NetworkFinder
from sarship.hardware import usable_cores
from sarship.progress import Progress
from sarship.training.batches import Batches

DOUBT_SHARE = 0.9  # of the model's threshold: a near miss here is a false ship in a scene ten thousand times as large
ON_A_SHIP = 0.05  # of a box; one that shares more with a labelled ship is badly drawn, but is not false


def mine(finder: NetworkFinder, batches: Batches, count: int, progress: Progress) -> list[int]:
    """Of the first `count` windows of `batches.numbered`, those in which `finder` reports a false ship."""

    def misleads(number: int) -> bool:
        pane = batches.numbered(number)
        found = finder.find_in_codes(pane.pixels, DOUBT_SHARE * finder.threshold).xyxy
        middles, side = boxes.centres(found), len(pane.pixels)
        whole = (np.minimum(middles, side - middles) > 12).all(1)  # a sliver at the rim has no label
        shared = boxes.shared_areas(found[:, None], pane.xyxy).max(1, initial=0)
        return bool((whole & (shared < ON_A_SHIP * boxes.areas(found))).any())

    mined = []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for first in range(0, count, 256):
            numbers = range(first, min(first + 256, count))
            mined += [number for number, bad in zip(numbers, pool.map(misleads, numbers), strict=True) if bad]
            progress(numbers.stop / count)
    return mined
