"""A network's answers, averaged with its answers to mirror images of the places where ships may be.

Its errors differ between the views, so boxes come out truer and chance answers fade.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sarship.detection.tiles import windows_around
from sarship.scenes.window import CELL_PX, Window


class Cells(NamedTuple):
    """Some of a window's output cells."""

    grid: NDArray  # (cells,) which of the strides each belongs to
    centres: NDArray  # (cells, 2) x, y
    scores: NDArray  # (classes, cells)
    ltrb: NDArray  # (cells, 4) distances to the box's edges


class Mirror(NamedTuple):
    diagonal: bool  # from bottom left to top right; or else it lies along the rows
    margin_px: int  # of sea around a ship
    least_score: float  # of the places that are worth it


FOR_ALL = Mirror(diagonal=True, margin_px=64, least_score=0.1)
FOR_BOXES = Mirror(diagonal=False, margin_px=32, least_score=0.25)  # with too little around a ship to judge its score
SMALL_WINDOW_PX = 192  # a screened scene is hundreds of these, and a third view of each would cost a tenth of its time

Run = Callable[[NDArray], tuple[NDArray, NDArray]]


def averaged(run: Run, codes: NDArray, strides: Sequence[int], cells: Cells, least_score: float) -> Cells:
    views = [cells]
    mirrors = (FOR_ALL, FOR_BOXES) if codes.size > SMALL_WINDOW_PX**2 else (FOR_ALL,)
    views += [_seen_in(mirror, run, codes, np.array(strides), cells, least_score) for mirror in mirrors]
    weights = np.array([view.scores.max(0)[:, None] ** 2 for view in views])
    ltrb = (weights * [view.ltrb for view in views]).sum(0) / weights.sum(0)
    return cells._replace(scores=(views[0].scores + views[1].scores) / 2, ltrb=ltrb)


def _seen_in(mirror: Mirror, run: Run, codes: NDArray, strides: NDArray, cells: Cells, least_score: float) -> Cells:
    """Cells that are far from any likely ship keep their first answers."""
    whole, centres = Window(0, 0, *codes.shape), cells.centres
    wanted, hot = np.zeros(whole.cells[2:], bool), cells.scores.max(0) >= max(least_score, mirror.least_score)
    reach = cells.ltrb[hot].clip(0)
    spans = np.hstack([centres[hot] - reach[:, :2], centres[hot] + reach[:, 2:] + CELL_PX]) // CELL_PX
    for left, top, right, bottom in set(map(tuple, spans.clip(0).astype(int).tolist())):
        wanted[top:bottom, left:right] = True

    scores, ltrb, depth = cells.scores.copy(), cells.ltrb.copy(), np.zeros(len(centres))
    for window in windows_around(wanted, mirror.margin_px, whole):
        before, after = centres - [window.left, window.top], [window.right, window.bottom] - centres
        if mirror.diagonal:
            image, rows, cols, edges = codes[window.slices][::-1, ::-1].T, after[:, 0], after[:, 1], [3, 2, 1, 0]
        else:
            image, rows, cols, edges = codes[window.slices][::-1], after[:, 1], before[:, 0], [0, 3, 2, 1]
        seen, distances = run(image)
        inside = np.minimum(before, after).min(1)
        own = np.flatnonzero(inside > depth)  # each cell is heard in the window that it lies deepest in
        first, stride = np.r_[0, np.cumsum(window.area // strides**2)][cells.grid[own]], strides[cells.grid[own]]
        there = (first + rows[own] // stride * (image.shape[1] // stride) + cols[own] // stride).astype(int)
        scores[:, own], ltrb[own], depth[own] = seen[:, there], distances[:, there][edges].T, inside[own]
    return cells._replace(scores=scores, ltrb=ltrb)
