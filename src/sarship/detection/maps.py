"""Coarse maps of a scene, drawn as its tiles go by, so that nothing later has to read it again."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.maritime.chart import INLAND, SHORE
from sarship.scaling import block_means
from sarship.scenes.scene import Scene
from sarship.scenes.window import CELL_PX, Window

OVERVIEW_PX = 4096
SMOOTH_SPREAD = 0.13  # means of 16 x 16 pixels vary less than this share on open water, and more on nearly all land
LAKE_RATIO = 1.3
SMOOTH_CELLS = 8  # a side


class Maps:
    """Cells of `CELL_PX`. Tiles write them from several threads."""

    def __init__(self, scene: Scene, land: NDArray | None, of_interest: NDArray | None, *, overview: bool) -> None:
        shape = scene.extent.cells[2:]
        self._land = np.zeros(shape, np.uint8) if land is None else land
        self.inland = np.zeros(shape, bool) if land is None else land == INLAND  # zeros take no memory until written
        self.of_interest = np.broadcast_to(True, shape) if of_interest is None else of_interest
        self.wanted = self.of_interest & ~self.inland
        self.data = np.zeros(shape, bool)
        self._smooth = np.zeros(shape, np.float32)  # in tiles with land: the amplitude, where it is smooth
        # The brightest mean of 4 x 4 pixels, where ghosts can be traced to their sources.
        self.peaks = np.zeros((len(scene.polarisations), *shape), np.float32) if scene.radar else None
        self.factor = 2 ** max(math.ceil(math.log2(max(scene.height, scene.width) / OVERVIEW_PX)), 0)
        small = (-(-scene.height // self.factor), -(-scene.width // self.factor))
        self.overview = np.zeros(small, np.float32) if overview else None

    @property
    def searched(self) -> NDArray:
        return self.wanted & self.data

    @property
    def lakes(self) -> NDArray:
        """Inland, yet as smooth as the sea along the coast, and no brighter. Forest is smooth too, but bright."""
        sea = self._smooth[(self._land == 0) & (self._smooth > 0)]
        return (
            self.inland
            & self.of_interest
            & (self._smooth > 0)
            & (self._smooth < LAKE_RATIO * (np.median(sea) if len(sea) else np.inf))
        )

    def wanted_in(self, tile: Window, band: int) -> NDArray:
        """The shore takes most of a coastal scene's time, and a ship there is plain in any one polarisation."""
        cells = tile.cells.slices
        return self.wanted[cells] & (self._land[cells] != SHORE) if band else self.wanted[cells]

    def to_read(self, scene: Scene, reach_px: int) -> Window | None:
        """The part of the scene that holds the area of interest and `reach_px` of rows around it."""
        if self.overview is not None:
            return scene.extent
        if not self.wanted.any():
            return None
        if self.of_interest.all():
            return scene.extent
        left, top, width, height = (CELL_PX * each for each in cv2.boundingRect(self.of_interest.view(np.uint8)))
        return Window(top - reach_px, left, height + 2 * reach_px, width)

    def draw(self, tile: Window, own: Window, band: int, amplitude: NDArray, fours: NDArray | None) -> None:
        """`fours` are the means of 4 x 4 pixels, if the screen has them already."""
        cells = tile.cells.slices
        self.data[cells][amplitude[::CELL_PX, ::CELL_PX] > 0] = True
        inland = band == 0 and self.inland[cells].any()
        coarse = band == 0 and self.overview is not None and self.factor >= 4
        if fours is None:  # by halves, which OpenCV does far faster
            needed = self.peaks is not None or inland or coarse
            fours = block_means(block_means(amplitude, 2), 2) if needed else amplitude
        if self.peaks is not None:
            peaks = cv2.dilate(fours, np.ones((4, 4)), anchor=(0, 0))[::4, ::4]
            _put(self.peaks[band], tile, own, CELL_PX, peaks)
        if inland:
            means = block_means(fours, 4).astype(np.float32)
            mean, square = (cv2.blur(each, (SMOOTH_CELLS,) * 2) for each in (means, means**2))
            _put(self._smooth, tile, own, CELL_PX, np.where(square < mean**2 * (1 + SMOOTH_SPREAD**2), mean, 0))
        if band == 0 and self.overview is not None:
            small = block_means(fours, self.factor // 4) if coarse else block_means(amplitude, self.factor)
            _put(self.overview, tile, own, self.factor, small)

    def holds(self, cells: NDArray, colrow: NDArray) -> NDArray:
        """The value of one of the maps at each position; False outside the scene."""
        col, row = (colrow.clip(-1, 1e9) // CELL_PX).astype(int).T
        inside = (col >= 0) & (row >= 0) & (col < cells.shape[1]) & (row < cells.shape[0])
        return inside & cells[row * inside, col * inside]


def _put(whole: NDArray, tile: Window, own: Window, cell_px: int, part: NDArray) -> None:
    """Of a tile's cells, those of its `own` part: no two tiles write the same cell."""
    rows, cols = (
        slice((start - first) // cell_px, -(-(end - first) // cell_px))
        for first, start, end in ((tile.top, own.top, own.bottom), (tile.left, own.left, own.right))
    )
    part, target = part[rows, cols], whole[own.top // cell_px :, own.left // cell_px :]
    target[: part.shape[0], : part.shape[1]] = part[: target.shape[0], : target.shape[1]]
