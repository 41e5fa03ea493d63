"""What a finder sees in parts of a scene, placed in the scene's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.candidates import Candidates
from sarship.detection.contrast import contrast_db
from sarship.detection.finders import Finder
from sarship.scaling import block_means
from sarship.scenes.window import Window

CUT_WITHIN_PX = 3
CUT_SCORE_SHARE = 0.5  # of the threshold: a piece of a ship scores less than the ship
LONG_REDUCTION = 4
LONG_SCORE = 0.44  # from afar, islands and piers look like ships too, so only a sure answer counts


class Plane(NamedTuple):
    """One polarisation of a part of a scene."""

    place: Window
    band: int
    amplitude: NDArray
    level: float  # of its sea

    def part(self, window: Window) -> "Plane":
        """`window` is in this plane's own pixels."""
        return Plane(
            window.moved(self.place.top, self.place.left), self.band, self.amplitude[window.slices], self.level
        )


@dataclass(frozen=True)
class Lookout:
    extent: Window  # of the scene
    finder: Finder
    threshold: float

    def find(self, planes: Sequence[Plane], glimpse_px: int = 0) -> list[Candidates]:
        """The ships in each plane. One narrower than `glimpse_px` shows too little sea, so near misses stay open."""
        share = 1 if all(plane.place == self.extent for plane in planes) else CUT_SCORE_SHARE
        seen = self.finder.find([(plane.amplitude, plane.level) for plane in planes], self.threshold * share)
        return [
            self._placed(self._glimpsed(found) if min(plane.amplitude.shape) < glimpse_px else found, plane)
            if len(found)
            else found
            for found, plane in zip(seen, planes, strict=True)
        ]

    def find_long(self, plane: Plane) -> Candidates:
        """Ships too long for the finder, by a look from further away."""
        reduced = block_means(plane.amplitude, LONG_REDUCTION)
        (found,) = self.finder.find([(reduced, plane.level)], LONG_SCORE * CUT_SCORE_SHARE)
        found = self._placed(replace(found, xyxy=found.xyxy * LONG_REDUCTION), plane, LONG_REDUCTION)
        long = boxes.sizes(found.xyxy).max(1) > self.finder.longest_px * np.where(found.unsettled, 0.5, 1)
        return replace(found, long=long)[long & (found.unsettled | (found.score >= LONG_SCORE))]

    def inside(self, window: Window, depth: int) -> Window:
        """`window` without a rim of `depth` on each side that is not the scene's own edge."""
        top, left = window.top + depth * (window.top > 0), window.left + depth * (window.left > 0)
        bottom = window.bottom - depth * (window.bottom < self.extent.bottom)
        right = window.right - depth * (window.right < self.extent.right)
        return Window(top, left, bottom - top, right - left)

    def _glimpsed(self, found: Candidates) -> Candidates:
        near = found.score > self.finder.near_miss * self.threshold
        return replace(found, unsettled=near & (found.score < self.threshold))

    def _placed(self, found: Candidates, plane: Plane, reduction: int = 1) -> Candidates:
        """In the scene's pixels, with their contrast, and unsettled where the plane's edge cuts them."""
        window = plane.place
        local = boxes.clipped(found.xyxy, window.width, window.height)
        inner = self.inside(window, CUT_WITHIN_PX * reduction)
        xyxy = boxes.shifted(local, window.left, window.top)
        unsettled = found.unsettled | ~(lie_in(xyxy[:, :2], inner) & lie_in(xyxy[:, 2:], inner))
        wanted = (unsettled | (found.score >= self.threshold)) & (boxes.areas(local) > 0)
        contrasts = contrast_db(plane.amplitude, local[wanted])
        found = replace(found, xyxy=xyxy, unsettled=unsettled, band=found.band + plane.band)[wanted]
        return replace(found, contrast_db=contrasts)[contrasts != -np.inf]


def lie_in(colrow: NDArray, area: Window) -> NDArray:
    return np.asarray(((colrow >= [area.left, area.top]) & (colrow <= [area.right, area.bottom])).all(1))
