"""The search of one scene: tiles through the screen and the finder, a second look where in doubt, and merging."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.candidates import PART_AREA, PART_INSIDE, Candidates, merge_views
from sarship.detection.contrast import contrast_db
from sarship.detection.finders import Finder
from sarship.detection.maps import Maps
from sarship.detection.screen import Screen
from sarship.detection.surfaces import SURE_CONTRAST_DB, Surfaces
from sarship.detection.tiles import GRID_PX, TILE_PX, cover, read_tiles, tile_spans
from sarship.progress import Progress
from sarship.scaling import block_means, sea_level
from sarship.scenes.chip import Chip
from sarship.scenes.scene import Scene
from sarship.scenes.window import Window

SEAM_SLACK_PX = 8  # both sides of a seam claim a centre this near it, so neither can lose it to the other
CUT_WITHIN_PX = 3
CUT_SCORE_SHARE = 0.5  # of the threshold: a piece of a ship scores less than the ship
SECOND_LOOKS = 2
SECOND_LOOK_PX, SECOND_LOOK_STEP_PX = 256, 128
LONG_REDUCTION = 4
LONG_SCORE = 0.44  # from afar, islands and piers look like ships too, so only a sure answer counts
LONGEST_SHIP_M = 460.0
GHOST_REACH_PX = 1400
CHIP_PX, SMALLEST_CHIP_PX, CHIPS_AREA_PX = 128, 48, 500_000  # chips shrink where a tile has more than fit this area
QUEUED_TILES = 12  # for each thread: work enough to last while the next band is read

Result = TypeVar("Result")


@dataclass(frozen=True)
class Found:
    ships: Candidates
    searched_px: int  # pixels that held data
    examined_px: int  # pixels given to the finder, over all polarisations


@dataclass
class _Tally:
    views: list[Candidates] = field(default_factory=list)  # what each window showed
    data_px: int = 0
    examined_px: int = 0
    varied: bool = False  # there was more than one value

    def add(self, other: "_Tally") -> None:
        self.views += other.views
        self.data_px += other.data_px
        self.examined_px += other.examined_px
        self.varied |= other.varied


@dataclass(frozen=True)
class Search:
    scene: Scene
    finder: Finder
    threshold: float
    dense: bool
    pool: Executor
    threads: int
    maps: Maps
    chip_px: int  # the side of the chips to keep; 0 for none

    def run(self, progress: Progress) -> Found:
        self.scene.units, self.scene.pixel_size_m  # noqa: B018  (settled here: the threads that need them may not read)
        area, margin = self.maps.to_read(self.scene, GHOST_REACH_PX * bool(self.scene.radar)), self.finder.margin_px
        rows, cols = tile_spans(self.scene, area, margin) if area else ([], [])
        total = _Tally()
        for done, tally in enumerate(self._map(self._search_tile, read_tiles(self.scene, rows, cols, margin)), 1):
            total.add(tally)
            progress(done / len(rows) / len(cols))
        views = total.views
        for _ in range(SECOND_LOOKS):
            views = self._look_again(views)
        ships = merge_views([view[view.score >= self.threshold] for view in views])
        return Found(ships, total.data_px if total.varied else 0, total.examined_px)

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

    def _search_tile(self, tile: Window, stored: NDArray) -> _Tally:
        margin, tally = self.finder.margin_px, _Tally()
        own = self._inside(tile, margin)
        for band, amplitude in enumerate(self.scene.amplitude(stored, tile)):
            wanted = self.maps.wanted_in(tile, band)
            darkest, brightest = (amplitude.min(), amplitude.max()) if wanted.any() else (0, 0)
            screen = Screen(amplitude, wanted) if darkest < brightest else None
            self.maps.draw(tile, own, band, amplitude, screen.means[4] if screen else None)
            # One value throughout is fill, except that black water in 8 bits can stretch for tiles.
            if darkest < brightest or (amplitude.dtype == np.uint8 and darkest == 1):
                data_px = own.area if darkest else np.count_nonzero(amplitude[own.moved(-tile.top, -tile.left).slices])
                tally.data_px = max(tally.data_px, round(data_px * self.maps.wanted[own.cells.slices].mean()))
            if screen:
                tally.add(self._search_band(tile, band, amplitude, screen))
        return tally

    def _search_band(self, tile: Window, band: int, amplitude: NDArray, screen: Screen) -> _Tally:
        margin, views, examined_px = self.finder.margin_px, [], 0
        whole = self.dense or tile == self.scene.extent
        for area in [Window(0, 0, *amplitude.shape)] if whole else screen.windows(margin):
            for window in cover(area, self.finder.window_px, margin):
                examined_px += window.area
                placed = window.moved(tile.top, tile.left)
                glimpse = not whole and min(window.height, window.width) < SECOND_LOOK_PX
                if len(found := self._find(amplitude[window.slices], screen.level, placed, band, glimpse)):
                    views.append(found[_in(boxes.centres(found.xyxy), self._inside(placed, margin - SEAM_SLACK_PX))])
        if self._may_have_long_ships and screen.has_blob(self.finder.longest_px // 2):
            views.append(self._find_long(amplitude, screen.level, tile, band))
        surfaces = Surfaces(amplitude, self.maps.wanted_in(tile, band))
        views = [self._weighed(view, surfaces, tile) for view in views]
        side = max(min(math.isqrt(CHIPS_AREA_PX // (sum(map(len, views)) or 1)), self.chip_px), SMALLEST_CHIP_PX)
        views = [self._with_chips(view, amplitude, tile, screen.level, side) for view in views]
        return _Tally(views, examined_px=examined_px, varied=True)

    def _weighed(self, found: Candidates, surfaces: Surfaces, place: Window) -> Candidates:
        if not self.finder.knows_water or (found.contrast_db > SURE_CONTRAST_DB).all():
            return found
        trust = surfaces.trust(boxes.shifted(found.xyxy, -place.left, -place.top))
        return replace(found, score=found.score * np.where(found.contrast_db > SURE_CONTRAST_DB, 1, trust))

    def _with_chips(self, found: Candidates, amplitude: NDArray, place: Window, level: float, side: int) -> Candidates:
        if not self.chip_px:
            return found
        return replace(
            found, chip=np.array([Chip.cut(amplitude, place, level, box, side) for box in found.xyxy], object)
        )

    @property
    def _may_have_long_ships(self) -> bool:
        length_m = self.finder.longest_px * (self.scene.pixel_size_m or 0)
        return self.finder.longest_px < TILE_PX and length_m < LONGEST_SHIP_M

    def _find_long(self, amplitude: NDArray, level: float, window: Window, band: int) -> Candidates:
        """Ships too long for the finder, by a look at the window from further away."""
        found = self.finder.find(block_means(amplitude, LONG_REDUCTION), level, LONG_SCORE * CUT_SCORE_SHARE)
        found = self._placed(replace(found, xyxy=found.xyxy * LONG_REDUCTION), amplitude, window, band, LONG_REDUCTION)
        long = boxes.sizes(found.xyxy).max(1) > self.finder.longest_px * np.where(found.unsettled, 0.5, 1)
        return replace(found, long=long)[long & (found.unsettled | (found.score >= LONG_SCORE))]

    def _find(self, amplitude: NDArray, level: float, window: Window, band: int, glimpse: bool = False) -> Candidates:
        """The ships in one window. In a `glimpse`, too small to show the state of the sea, near misses stay open."""
        share = 1 if window == self.scene.extent else CUT_SCORE_SHARE
        found = self.finder.find(amplitude, level, self.threshold * share)
        if glimpse:
            found = replace(
                found, unsettled=(found.score < self.threshold) & (found.score > self.finder.near_miss * self.threshold)
            )
        return self._placed(found, amplitude, window, band)

    def _placed(
        self, found: Candidates, amplitude: NDArray, window: Window, band: int, reduction: int = 1
    ) -> Candidates:
        """In the scene's pixels, with their contrast, and unsettled where the window cuts them."""
        if not len(found):
            return found
        local = boxes.clipped(found.xyxy, window.width, window.height)
        inner = self._inside(window, CUT_WITHIN_PX * reduction)
        xyxy = boxes.shifted(local, window.left, window.top)
        unsettled = found.unsettled | ~(_in(xyxy[:, :2], inner) & _in(xyxy[:, 2:], inner))
        wanted = (unsettled | (found.score >= self.threshold)) & (boxes.areas(local) > 0)
        contrasts = contrast_db(amplitude, local[wanted])
        found = replace(found, xyxy=xyxy, unsettled=unsettled, band=found.band + band)[wanted]
        return replace(found, contrast_db=contrasts)[contrasts != -np.inf]

    def _look_again(self, views: list[Candidates]) -> list[Candidates]:
        """Replace each unsettled box that no settled one accounts for with what a window around it shows."""
        found = Candidates.join(views)
        if not found.unsettled.any():
            return views
        first, second = boxes.overlapping_pairs(found.xyxy)
        piece, other = np.concatenate([first, second]), np.concatenate([second, first])
        areas = boxes.areas(found.xyxy)
        inside = boxes.shared_areas(found.xyxy[piece], found.xyxy[other]) > PART_INSIDE * areas[piece]
        accounts = ~found.unsettled[other] & (found.score[other] >= found.score[piece] * CUT_SCORE_SHARE)
        explained = piece[inside & accounts & (areas[piece] > PART_AREA * areas[other])]
        pieces = found[np.setdiff1d(np.flatnonzero(found.unsettled), explained)]
        jobs = (
            (window, self.scene.read_stored(window), pieces[nth : nth + 1])
            for window, nth in sorted((self._around(pieces[nth : nth + 1]), nth) for nth in range(len(pieces)))
        )
        return [view[~view.unsettled] for view in views] + list(self._map(self._search_around, jobs))

    def _search_around(self, window: Window, stored: NDArray, piece: Candidates) -> Candidates:
        amplitude = self.scene.amplitude(stored, window)[piece.band[0]]
        find = self._find_long if piece.long[0] else self._find
        level = sea_level(amplitude) or 1.0
        found = find(amplitude, level, window, piece.band[0])
        smaller = np.minimum(boxes.areas(found.xyxy), boxes.areas(piece.xyxy))
        found = found[boxes.shared_areas(found.xyxy, piece.xyxy) > 0.5 * smaller]
        found = self._weighed(found, Surfaces(amplitude, self.maps.wanted_in(window, piece.band[0])), window)
        return self._with_chips(found, amplitude, window, level, self.chip_px)

    def _around(self, piece: Candidates) -> Window:
        """A square about a box, with room for the ship to go on as far again on either side."""
        step, largest = SECOND_LOOK_STEP_PX, self.finder.window_px * (LONG_REDUCTION if piece.long[0] else 1)
        wanted = max(3 * boxes.sizes(piece.xyxy).max() + 2 * self.finder.margin_px, SECOND_LOOK_PX)
        side = min(math.ceil(wanted / step) * step, largest)
        left, top = (np.round((boxes.centres(piece.xyxy[0]) - side / 2) / GRID_PX).astype(int) * GRID_PX).tolist()
        return Window(top, left, side, side).within(self.scene.extent)

    def _inside(self, window: Window, depth: int) -> Window:
        """`window` without a rim of `depth` on each side that is not the scene's own edge."""
        top, left = window.top + depth * (window.top > 0), window.left + depth * (window.left > 0)
        bottom = window.bottom - depth * (window.bottom < self.scene.height)
        right = window.right - depth * (window.right < self.scene.width)
        return Window(top, left, bottom - top, right - left)


def _in(colrow: NDArray, area: Window) -> NDArray:
    return np.asarray(((colrow >= [area.left, area.top]) & (colrow <= [area.right, area.bottom])).all(1))
