"""A network's answers, averaged with its answers to mirror images of the places where ships may be.

Its errors differ between the views, so boxes come out truer and chance answers fade.
"""

from collections.abc import Callable, Iterator, Sequence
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

    def image(self, codes: NDArray) -> NDArray:
        return codes[::-1, ::-1].T if self.diagonal else codes[::-1]


FOR_ALL = Mirror(diagonal=True, margin_px=64, least_score=0.1)
FOR_BOXES = Mirror(diagonal=False, margin_px=32, least_score=0.25)  # with too little around a ship to judge its score
SMALL_WINDOW_PX = 192  # a screened scene is hundreds of these, and a third view of each would cost a tenth of its time

Answer = tuple[NDArray, NDArray]  # an engine's
Run = Callable[[Sequence[NDArray]], list[Answer]]


def averaged(
    run: Run, windows: Sequence[NDArray], strides: Sequence[int], heard: Sequence[Cells], least_score: float
) -> list[Cells]:
    """What was `heard` in each of the `windows` of codes, after a look in the mirrors."""
    looks = [_looks(codes, cells, least_score) for codes, cells in zip(windows, heard, strict=True)]
    images = [
        mirror.image(codes[place.slices])
        for codes, each in zip(windows, looks, strict=True)
        for mirror, places in each.items()
        for place in places
    ]
    answers = iter(run(images))
    return [
        _mean(
            [cells, *(_seen_in(mirror, places, answers, np.array(strides), cells) for mirror, places in each.items())]
        )
        for cells, each in zip(heard, looks, strict=True)
    ]


def _looks(codes: NDArray, cells: Cells, least_score: float) -> dict[Mirror, list[Window]]:
    """The places to see in each mirror."""
    whole, looks = Window(0, 0, *codes.shape), {}
    for mirror in (FOR_ALL, FOR_BOXES) if codes.size > SMALL_WINDOW_PX**2 else (FOR_ALL,):
        wanted, hot = np.zeros(whole.cells[2:], bool), cells.scores.max(0) >= max(least_score, mirror.least_score)
        centres, reach = cells.centres[hot], cells.ltrb[hot].clip(0)
        spans = np.hstack([centres - reach[:, :2], centres + reach[:, 2:] + CELL_PX]) // CELL_PX
        for left, top, right, bottom in set(map(tuple, spans.clip(0).astype(int).tolist())):
            wanted[top:bottom, left:right] = True
        looks[mirror] = windows_around(wanted, mirror.margin_px, whole)
    return looks


def _seen_in(mirror: Mirror, places: list[Window], answers: Iterator[Answer], strides: NDArray, cells: Cells) -> Cells:
    """Takes the next answer for each place. Cells that are far from any likely ship keep their first answers."""
    centres = cells.centres
    scores, ltrb, depth = cells.scores.copy(), cells.ltrb.copy(), np.zeros(len(centres))
    for place in places:
        before, after = centres - [place.left, place.top], [place.right, place.bottom] - centres
        if mirror.diagonal:
            width, rows, cols, edges = place.height, after[:, 0], after[:, 1], [3, 2, 1, 0]
        else:
            width, rows, cols, edges = place.width, after[:, 1], before[:, 0], [0, 3, 2, 1]
        seen, distances = next(answers)
        inside = np.minimum(before, after).min(1)
        own = np.flatnonzero(inside > depth)  # each cell is heard in the place that it lies deepest in
        first, stride = np.cumsum([0, *place.area // strides**2])[cells.grid[own]], strides[cells.grid[own]]
        there = (first + rows[own] // stride * (width // stride) + cols[own] // stride).astype(int)
        scores[:, own], ltrb[own], depth[own] = seen[:, there], distances[:, there][edges].T, inside[own]
    return cells._replace(scores=scores, ltrb=ltrb)


def _mean(views: Sequence[Cells]) -> Cells:
    """The score is that of the first two views, and the box that of all."""
    weights = np.array([view.scores.max(0)[:, None] ** 2 for view in views])
    ltrb = (weights * [view.ltrb for view in views]).sum(0) / weights.sum(0)
    return views[0]._replace(scores=(views[0].scores + views[1].scores) / 2, ltrb=ltrb)
