"""The search of one scene: tiles through the screen and the finder, a second look where in doubt, and merging."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.candidates import PART_AREA, PART_INSIDE, Candidates, merge_views
from sarship.detection.finders import Finder
from sarship.detection.lookout import CUT_SCORE_SHARE, LONG_REDUCTION, Lookout, Plane, lie_in
from sarship.detection.maps import Maps
from sarship.detection.screen import Screen
from sarship.detection.surfaces import SURE_CONTRAST_DB, Surfaces
from sarship.detection.tiles import GRID_PX, TILE_PX, cover, read_tiles, tile_spans
from sarship.progress import Progress
from sarship.scaling import sea_level
from sarship.scenes.chip import Chip
from sarship.scenes.scene import Scene
from sarship.scenes.window import Window

SEAM_SLACK_PX = 8  # both sides of a seam claim a centre this near it, so neither can lose it to the other
SECOND_LOOKS = 2
SECOND_LOOK_PX, SECOND_LOOK_STEP_PX = 256, 128
LONGEST_SHIP_M = 460.0
GHOST_REACH_PX = 1400
CHIP_PX, SMALLEST_CHIP_PX, CHIPS_AREA_PX = 128, 48, 500_000  # chips shrink where a tile has more than fit this area
QUEUED_TILES = 12  # work enough to last while the next band is read
# A tile of open sea has only a few small windows, and a finder is a third faster with dozens at once. So a job is
# as many tiles as fit in these bytes, while each thread still gets this many jobs, so that all end together.
JOB_BYTES, JOBS_A_THREAD = 20 << 20, 16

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


class _Screened(NamedTuple):
    tile: Plane
    windows: list[Plane]
    has_long: bool  # something that could be a ship too long for the finder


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
        count, tile_bytes = (
            len(rows) * len(cols),
            TILE_PX**2 * self.scene.dtype.itemsize * len(self.scene.polarisations),
        )
        each = max(min(JOB_BYTES // tile_bytes, count // (JOBS_A_THREAD * self.threads)), 1)
        tiles, starts, total = read_tiles(self.scene, rows, cols, margin), range(0, count, each), _Tally()
        jobs = (tuple(islice(tiles, each)) for _ in starts)
        for done, tally in enumerate(self._map(self._search_tiles, jobs, each), 1):
            total.add(tally)
            progress(done / len(starts))
        views = total.views
        for _ in range(SECOND_LOOKS):
            views = self._look_again(views)
        ships = merge_views([view[view.score >= self.threshold] for view in views])
        return Found(ships, total.data_px if total.varied else 0, total.examined_px)

    def _map(
        self, work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], tiles_each: int = 1
    ) -> Iterator[Result]:
        """Results in order, while this thread reads ahead by a bounded number of jobs."""
        queued: deque[Future[Result]] = deque()
        most = self.threads + (QUEUED_TILES + self.threads) // tiles_each
        try:
            for job in jobs:
                queued.append(self.pool.submit(work, *job))
                while queued and (queued[0].done() or len(queued) > most):
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        finally:
            for future in queued:
                future.cancel()

    @cached_property
    def _lookout(self) -> Lookout:
        return Lookout(self.scene.extent, self.finder, self.threshold)

    @property
    def _screens(self) -> bool:
        return not self.dense and max(self.scene.height, self.scene.width) > TILE_PX

    def _search_tiles(self, *tiles: tuple[Window, NDArray]) -> _Tally:
        tally = _Tally()
        screened = [each for tile, stored in tiles for each in self._screen(tile, stored, tally)]
        windows = [window for each in screened for window in each.windows]
        seen = iter(self._lookout.find(windows, SECOND_LOOK_PX * self._screens))
        views = [view for each in screened for view in self._views(each, islice(seen, len(each.windows)))]
        return _Tally(views, tally.data_px, sum(window.place.area for window in windows), bool(screened))

    def _screen(self, tile: Window, stored: NDArray, tally: _Tally) -> list[_Screened]:
        """Each polarisation that has more than one value."""
        margin, screened, most_px = self.finder.margin_px, [], 0
        own = self._lookout.inside(tile, margin)
        for band, amplitude in enumerate(self.scene.amplitude(stored, tile)):
            wanted = self.maps.wanted_in(tile, band)
            darkest, brightest = (amplitude.min(), amplitude.max()) if wanted.any() else (0, 0)
            screen = Screen(amplitude, wanted) if darkest < brightest else None
            self.maps.draw(tile, own, band, amplitude, screen.means[4] if screen else None)
            # One value throughout is fill, except that black water in 8 bits can stretch for tiles.
            if darkest < brightest or (amplitude.dtype == np.uint8 and darkest == 1):
                data_px = own.area if darkest else np.count_nonzero(amplitude[own.moved(-tile.top, -tile.left).slices])
                most_px = max(most_px, round(data_px * self.maps.wanted[own.cells.slices].mean()))
            if screen:
                plane = Plane(tile, band, amplitude, screen.level)
                areas = screen.windows(margin) if self._screens else [Window(0, 0, *amplitude.shape)]
                windows = [plane.part(each) for area in areas for each in cover(area, self.finder.window_px, margin)]
                has_long = self._may_have_long_ships and screen.has_blob(self.finder.longest_px // 2)
                screened.append(_Screened(plane, windows, has_long))
        tally.data_px += most_px
        return screened

    def _views(self, screened: _Screened, seen: Iterable[Candidates]) -> list[Candidates]:
        """The ships of one tile, from what was `seen` in each of its windows."""
        tile, depth = screened.tile, self.finder.margin_px - SEAM_SLACK_PX
        views = [
            found[lie_in(boxes.centres(found.xyxy), self._lookout.inside(window.place, depth))]
            for window, found in zip(screened.windows, seen, strict=True)
            if len(found)
        ]
        if screened.has_long:
            views.append(self._lookout.find_long(tile))
        side = max(min(math.isqrt(CHIPS_AREA_PX // (sum(map(len, views)) or 1)), self.chip_px), SMALLEST_CHIP_PX)
        return self._finished(views, tile, side)

    def _finished(self, views: list[Candidates], plane: Plane, chip_px: int) -> list[Candidates]:
        surfaces = Surfaces(plane.amplitude, self.maps.wanted_in(plane.place, plane.band))
        return [self._with_chips(self._weighed(view, surfaces, plane.place), plane, chip_px) for view in views]

    def _weighed(self, found: Candidates, surfaces: Surfaces, place: Window) -> Candidates:
        if not self.finder.knows_water or (found.contrast_db > SURE_CONTRAST_DB).all():
            return found
        trust = surfaces.trust(boxes.shifted(found.xyxy, -place.left, -place.top))
        return replace(found, score=found.score * np.where(found.contrast_db > SURE_CONTRAST_DB, 1, trust))

    def _with_chips(self, found: Candidates, plane: Plane, side: int) -> Candidates:
        if not self.chip_px:
            return found
        chips = [Chip.cut(plane.amplitude, plane.place, plane.level, box, side) for box in found.xyxy]
        return replace(found, chip=np.array(chips, object))

    @property
    def _may_have_long_ships(self) -> bool:
        length_m = self.finder.longest_px * (self.scene.pixel_size_m or 0)
        return self.finder.longest_px < TILE_PX and length_m < LONGEST_SHIP_M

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
        plane = Plane(window, piece.band[0], amplitude, sea_level(amplitude) or 1.0)
        found = self._lookout.find_long(plane) if piece.long[0] else self._lookout.find([plane])[0]
        smaller = np.minimum(boxes.areas(found.xyxy), boxes.areas(piece.xyxy))
        found = found[boxes.shared_areas(found.xyxy, piece.xyxy) > 0.5 * smaller]
        return self._finished([found], plane, self.chip_px)[0]

    def _around(self, piece: Candidates) -> Window:
        """A square about a box, with room for the ship to go on as far again on either side."""
        step, largest = SECOND_LOOK_STEP_PX, self.finder.window_px * (LONG_REDUCTION if piece.long[0] else 1)
        wanted = max(3 * boxes.sizes(piece.xyxy).max() + 2 * self.finder.margin_px, SECOND_LOOK_PX)
        side = min(math.ceil(wanted / step) * step, largest)
        left, top = (np.round((boxes.centres(piece.xyxy[0]) - side / 2) / GRID_PX).astype(int) * GRID_PX).tolist()
        return Window(top, left, side, side).within(self.scene.extent)
