"""The search of one scene: tiles through the screen and the finder, a second look at cut ships, and merging."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.candidates import PART_INSIDE, Candidates, merge_views
from sarship.detection.finders import Finder
from sarship.detection.screen import GRID_PX, Screen
from sarship.detection.tiles import TILE_PX, cover, read_tiles
from sarship.progress import Progress
from sarship.scaling import peak_power, sea_level
from sarship.scenes.scene import Scene
from sarship.scenes.window import Window

SEAM_SLACK_PX = 8  # both sides of a seam claim a centre this near it, so neither can lose it to the other
CUT_WITHIN_PX = 3
CUT_SCORE_SHARE = 0.5  # of the threshold: a piece of a ship scores less than the ship
SECOND_LOOKS = 2
SECOND_LOOK_STEP_PX = 128
BACKGROUND_PX = 24  # the sea that contrast is measured against reaches this far around a box
QUEUED_TILES = 12  # for each thread: work enough to last while the next band is read

Result = TypeVar("Result")


@dataclass(frozen=True)
class Found:
    ships: Candidates
    searched_px: int  # pixels that held data
    examined_px: int  # pixels given to the finder, over all polarisations


@dataclass(frozen=True)
class Search:
    scene: Scene
    finder: Finder
    threshold: float
    dense: bool
    pool: Executor
    threads: int

    def run(self, progress: Progress) -> Found:
        self.scene.units  # noqa: B018  (settled here, since the threads that need it may not read)
        tiles = len(cover(self.scene.extent, TILE_PX, self.finder.margin_px))
        views: list[Candidates] = []
        searched = examined = 0
        results = self._map(self._search_tile, read_tiles(self.scene, self.finder.margin_px))
        for done, (seen, data_px, window_px) in enumerate(results, 1):
            views += seen
            searched, examined = searched + data_px, examined + window_px
            progress(done / tiles)
        for _ in range(SECOND_LOOKS):
            views = self._look_again(views)
        ships = merge_views([view[view.score >= self.threshold] for view in views])
        return Found(ships, searched, examined)

    def _map(self, work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Results in order, while this thread reads ahead by a bounded number of jobs."""
        queued: deque[Future[Result]] = deque()
        try:
            for job in jobs:
                queued.append(self.pool.submit(work, *job))
                while queued and (queued[0].done() or len(queued) > QUEUED_TILES + 2 * self.threads):
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        finally:
            for future in queued:
                future.cancel()

    def _search_tile(self, tile: Window, stored: NDArray) -> tuple[list[Candidates], int, int]:
        """What each window of a tile showed, the pixels with data that the tile answers for, and those examined."""
        margin = self.finder.margin_px
        own = self._inside(tile, margin).moved(-tile.top, -tile.left)
        views, data_px, window_px = [], 0, 0
        for band, amplitude in enumerate(self.scene.amplitude(stored, tile)):
            brightest = amplitude.max()
            if brightest == amplitude.min() and (tile == self.scene.extent or amplitude.dtype != np.uint8):
                continue  # one value throughout is fill, except that black water in 8 bits can stretch for tiles
            data_px = max(data_px, int(np.count_nonzero(amplitude[own.slices])))
            screen = Screen(amplitude)
            whole = self.dense or tile == self.scene.extent
            for area in [Window(0, 0, *amplitude.shape)] if whole else screen.windows(margin):
                for window in cover(area, self.finder.window_px, margin):
                    window_px += window.area
                    placed = window.moved(tile.top, tile.left)
                    found = self._find(amplitude[window.slices], screen.level, placed, band)
                    if len(found):
                        views.append(found[_centred_in(found.xyxy, self._inside(placed, margin - SEAM_SLACK_PX))])
        return views, data_px, window_px

    def _find(self, amplitude: NDArray, level: float, window: Window, band: int) -> Candidates:
        """The ships in one window, in the scene's pixels. Those cut by the window are marked, and may score less."""
        inner = self._inside(window, CUT_WITHIN_PX)
        found = self.finder.find(amplitude, level, self.threshold * (1 if inner == window else CUT_SCORE_SHARE))
        if not len(found):
            return found
        local = boxes.clipped(found.xyxy, window.width, window.height)
        xyxy = boxes.shifted(local, window.left, window.top)
        cut = (xyxy[:, :2] < [inner.left, inner.top]).any(1) | (xyxy[:, 2:] > [inner.right, inner.bottom]).any(1)
        wanted = (cut | (found.score >= self.threshold)) & (boxes.areas(local) > 0)
        contrast_db = np.array([_contrast_db(amplitude, box) for box in local[wanted]])
        found = replace(found, xyxy=xyxy, cut=cut, band=found.band + band)[wanted]
        return replace(found, contrast_db=contrast_db)[contrast_db != -np.inf]

    def _look_again(self, views: list[Candidates]) -> list[Candidates]:
        """Replace each cut box that no whole box accounts for with what a window around it shows."""
        found = Candidates.join(views)
        if not found.cut.any():
            return views
        first, second = boxes.overlapping_pairs(found.xyxy)
        piece, other = np.concatenate([first, second]), np.concatenate([second, first])
        inside = boxes.shared_areas(found.xyxy[piece], found.xyxy[other]) > PART_INSIDE * boxes.areas(found.xyxy[piece])
        explained = piece[inside & ~found.cut[other] & (found.score[other] >= found.score[piece] * CUT_SCORE_SHARE)]
        pieces = found[np.setdiff1d(np.flatnonzero(found.cut), explained)]
        windows = [self._around(box) for box in pieces.xyxy]
        jobs = (
            (window, self.scene.read_stored(window), pieces.xyxy[nth], int(pieces.band[nth]))
            for window, nth in sorted(zip(windows, range(len(pieces)), strict=True))
        )
        return [view[~view.cut] for view in views] + list(self._map(self._search_around, jobs))

    def _search_around(self, window: Window, stored: NDArray, piece: NDArray, band: int) -> Candidates:
        amplitude = self.scene.amplitude(stored, window)[band]
        found = self._find(amplitude, sea_level(amplitude) or 1.0, window, band)
        smaller = np.minimum(boxes.areas(found.xyxy), boxes.areas(piece))
        return found[boxes.shared_areas(found.xyxy, piece) > 0.5 * smaller]

    def _around(self, box: NDArray) -> Window:
        """A square about a cut box, with room for the ship to go on as far again on either side."""
        step = SECOND_LOOK_STEP_PX
        side = min(int(np.ceil((3 * boxes.sizes(box).max() + 2 * self.finder.margin_px) / step)) * step, TILE_PX)
        left, top = (np.round((boxes.centres(box) - side / 2) / GRID_PX).astype(int) * GRID_PX).tolist()
        return Window(top, left, side, side).within(self.scene.extent)

    def _inside(self, window: Window, depth: int) -> Window:
        """`window` without a rim of `depth` on each side that is not the scene's own edge."""
        top, left = window.top + depth * (window.top > 0), window.left + depth * (window.left > 0)
        bottom = window.bottom - depth * (window.bottom < self.scene.height)
        right = window.right - depth * (window.right < self.scene.width)
        return Window(top, left, bottom - top, right - left)


def _centred_in(xyxy: NDArray, area: Window) -> NDArray:
    centres = boxes.centres(xyxy)
    return (centres >= [area.left, area.top]).all(1) & (centres <= [area.right, area.bottom]).all(1)


def _contrast_db(amplitude: NDArray, box: NDArray) -> float:
    """The peak of the 2 x 2 mean in a box over the median around it; minus infinity for a box on no data."""
    left, top, right, bottom = int(box[0]), int(box[1]), int(np.ceil(box[2])), int(np.ceil(box[3]))
    peak = peak_power(np.square(amplitude[top:bottom, left:right], dtype=np.float64))
    if peak == 0:
        return -np.inf
    reach = max(BACKGROUND_PX, (right - left) // 2, (bottom - top) // 2)
    step = reach // (BACKGROUND_PX // 2)
    around = amplitude[max(top - reach, 0) : bottom + reach : step, max(left - reach, 0) : right + reach : step]
    around = np.sort(around[around > 0])
    return 10 * np.log10(peak / float(around[len(around) // 2]) ** 2) if around.size else np.nan
