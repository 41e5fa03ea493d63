"""Cutting a scene into overlapping tiles, read once in bands of rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sarship.scenes.scene import Scene
from sarship.scenes.window import Window

TILE_PX = 1088  # one sea level holds for a tile, and the overlap costs an eighth
BAND_BYTES = 64 << 20  # for each polarisation; a wider scene is read in several swaths, so memory stays level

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
    across = max(BAND_BYTES // tile_bytes, 1)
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
