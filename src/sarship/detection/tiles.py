"""Cutting a scene into overlapping tiles, read once in bands of rows, and a tile into windows."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.scenes.scene import Scene
from sarship.scenes.window import CELL_PX, Window

TILE_PX = 1088  # one sea level holds for a tile, and the overlap costs an eighth
BAND_BYTES = 64 << 20  # for each polarisation; a wider scene is read in several swaths, so memory stays level
GRID_PX = 32  # windows start on the network's own grid, so it sees a ship just as it does in a whole tile
WINDOW_SIDES_PX = (96, 128, 192, 320, 512)  # few, since the engine prepares anew for each shape
WHOLE_TILE_SHARE = 0.75  # past this share of a tile, windows cost more than the tile

Span = tuple[int, int]  # start and length


def cover(area: Window, side: int, margin: int) -> list[Window]:
    """Windows of at most `side`, row by row, such that every point of `area` is `margin` inside one or at the rim."""
    return [
        Window(area.top + top, area.left + left, height, width)
        for top, height in _spans(area.height, side, margin)
        for left, width in _spans(area.width, side, margin)
    ]


def _spans(length: int, side: int, margin: int) -> list[Span]:
    return [(start, min(side, length - start)) for start in range(0, max(length - 2 * margin, 1), side - 2 * margin)]


def windows_around(cells: NDArray, margin_px: int, tile: Window) -> list[Window]:
    """Windows that hold the true `cells` of a tile with `margin_px` around them, or else the whole tile."""
    if not cells.any():
        return []
    if WHOLE_TILE_SHARE * tile.area <= WINDOW_SIDES_PX[0] ** 2:
        return [tile]

    def window(left: int, top: int, width: int, height: int) -> Window:
        (top, height), (left, width) = _standard(top, height, tile.height), _standard(left, width, tile.width)
        return Window(top, left, height, width)

    reach, side = math.ceil(margin_px / CELL_PX), GRID_PX + 2 * margin_px
    grown = cv2.dilate(cells.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(grown)
    squares_of: list[set[tuple[int, int]]] = [set() for _ in stats]
    rows, cols = cells.nonzero()
    for label, row, col in zip(labels[rows, cols].tolist(), rows.tolist(), cols.tolist(), strict=True):
        squares_of[label].add((row // 2, col // 2))
    windows: list[Window] = []
    for blob, squares in zip((stats[1:, :4] * CELL_PX).tolist(), squares_of[1:], strict=True):
        # One window around a blob, unless it is a thin chain of peaks, which is cheaper with one for each.
        joint = window(*blob)
        if len(squares) * side**2 >= joint.area:
            windows.append(joint)
        else:
            windows += [
                window(GRID_PX * col - margin_px, GRID_PX * row - margin_px, side, side) for row, col in squares
            ]
    return windows if sum(each.area for each in windows) < WHOLE_TILE_SHARE * tile.area else [tile]


def _standard(start: int, length: int, limit: int) -> Span:
    """A span on the grid, of a standard length, around the given one and inside 0 to `limit`."""
    first, end = start // GRID_PX * GRID_PX, math.ceil((start + length) / GRID_PX) * GRID_PX
    side = next((side for side in WINDOW_SIDES_PX if side >= end - first), limit)
    first -= (side - (end - first)) // (2 * GRID_PX) * GRID_PX
    first = max(min(first, math.ceil((limit - side) / GRID_PX) * GRID_PX), 0)
    return first, min(side, limit - first)


def tile_spans(scene: Scene, area: Window, margin: int) -> tuple[list[Span], list[Span]]:
    """The rows and the columns of the scene's tiles that touch `area`."""
    rows, cols = (
        [(start, side) for start, side in _spans(length, TILE_PX, margin) if start < end and start + side > first]
        for length, first, end in ((scene.height, area.top, area.bottom), (scene.width, area.left, area.right))
    )
    return rows, cols


def read_tiles(scene: Scene, rows: list[Span], cols: list[Span], margin: int) -> Iterator[tuple[Window, NDArray]]:
    """Each tile with its stored pixels, in an array of its own."""
    tile_bytes = TILE_PX**2 * scene.dtype.itemsize
    swaths = math.ceil(len(cols) / max(BAND_BYTES // tile_bytes, 1))
    across = math.ceil(len(cols) / swaths) if swaths else 1
    for first in range(0, len(cols), across):
        swath = cols[first : first + across]
        start, width = swath[0][0], sum(swath[-1]) - swath[0][0]
        # The overlap is kept, not read again: a PNG or JPEG can only go back by starting over.
        kept: NDArray | None = None
        for top, height in rows:
            known = 0 if kept is None else kept.shape[1]
            fresh = scene.read_stored(Window(top + known, start, height - known, width))
            for left, side in swath:
                parts = [part[..., left - start : left - start + side] for part in (kept, fresh) if part is not None]
                yield Window(top, left, height, side), np.concatenate(parts, 1)
            kept = fresh[:, fresh.shape[1] - 2 * margin :].copy()
            del fresh, parts
