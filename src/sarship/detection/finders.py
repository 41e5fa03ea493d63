"""What finds ships in one window: a trained network, run by an engine."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sarship.detection.candidates import MOST_FROM_A_RIVAL, VOTE_SCORE_SHARE, Candidates, merge_cells
from sarship.detection.tiles import windows_around
from sarship.model_file import SIDE_MULTIPLE_PX, ModelCard
from sarship.scenes.window import CELL_PX, Window

# A half-trained network answers faintly everywhere, and merging costs the square of that. So only the best one in
# 32 cells is heard when they are doubtful, and one in 4 when sure, which is more than hull against hull would fill.
DOUBTFUL_SCORE, DOUBTFUL_ONE_IN, SURE_ONE_IN = 0.1, 32, 4
MIRROR_MARGIN_PX = 64


class Finder(Protocol):
    class_names: list[str]
    threshold: float
    scoring_threshold: float  # average precision needs the doubtful boxes too
    window_px: int
    margin_px: int
    near_miss: float  # a score over this share of the threshold could pass with more sea in view
    longest_px: int  # of the ships that it finds whole
    knows_water: bool  # it learned that a ship outshines the sea's speckle, so its scores yield to `Surfaces`

    @property
    def runs_on(self) -> str:
        """The engine and precision, in words."""

    def find(self, amplitude: NDArray, level: float, threshold: float) -> Candidates:
        """The ships in a 2-D window whose sea has mean amplitude `level`. Thread-safe."""


class Engine(Protocol):
    @property
    def runs_on(self) -> str: ...

    def run(self, codes: NDArray) -> tuple[NDArray, NDArray]:
        """Scores (classes, cells) and distances to the box's four edges (4, cells) for a 2-D window. Thread-safe."""


class NetworkFinder:
    scoring_threshold = 0.01
    longest_px = 256
    near_miss = 0.75

    def __init__(self, card: ModelCard, engine: Engine) -> None:
        self.class_names, self.threshold = card.class_names, card.threshold
        self.window_px, self.margin_px = card.window_px, card.margin_px
        self.knows_water = bool(card.trained.get("recipe", {}).get("windows.simulated"))
        self.card, self._engine = card, engine

    @property
    def runs_on(self) -> str:
        return self._engine.runs_on

    def find(self, amplitude: NDArray, level: float, threshold: float) -> Candidates:
        return self.find_in_codes(self.card.scaling.codes(amplitude, level), threshold)

    def find_in_codes(self, codes: NDArray, threshold: float) -> Candidates:
        padding = [(0, -side % SIDE_MULTIPLE_PX) for side in codes.shape]
        codes = np.pad(codes, padding) if any(after for _, after in padding) else codes
        scores, distances = self._engine.run(codes)
        best = scores.max(0)
        least = threshold / MOST_FROM_A_RIVAL
        cells = np.flatnonzero(best >= least * VOTE_SCORE_SHARE)
        if best.max() < least:
            return Candidates()
        room = int(np.clip((best >= DOUBTFUL_SCORE).sum(), len(best) // DOUBTFUL_ONE_IN + 64, len(best) // SURE_ONE_IN))
        if len(cells) > room:
            cells = np.sort(cells[np.argpartition(-best[cells], room)[:room]])
        centres = cell_centres(*codes.shape, tuple(self.card.strides))[cells]
        scores, ltrb = scores[:, cells], distances[:, cells].T
        if self.card.mirrored:
            scores, ltrb = self._with_mirror_image(codes, cells, centres, scores, ltrb, least)
        xyxy = np.hstack([centres - ltrb[:, :2], centres + ltrb[:, 2:]])
        found = Candidates.of(xyxy, scores.max(0), scores.argmax(0))
        found = merge_cells(found[(xyxy[:, 2:] > xyxy[:, :2]).all(1)])
        return found[found.score >= threshold]

    def _with_mirror_image(
        self, codes: NDArray, cells: NDArray, centres: NDArray, scores: NDArray, ltrb: NDArray, threshold: float
    ) -> tuple[NDArray, NDArray]:
        """The cells' answers, averaged with those to a mirror image of the places where ships may be.

        The network's errors differ between the two, so boxes come out truer and chance answers fade.
        """
        whole, strides = Window(0, 0, *codes.shape), np.array(self.card.strides)
        wanted, hot = np.zeros(whole.cells[2:], bool), scores.max(0) >= max(threshold, DOUBTFUL_SCORE)
        spans = np.hstack([centres - ltrb[:, :2].clip(0), centres + ltrb[:, 2:].clip(0) + CELL_PX])[hot] // CELL_PX
        for left, top, right, bottom in set(map(tuple, spans.clip(0).astype(int).tolist())):
            wanted[top:bottom, left:right] = True
        grid = np.searchsorted(np.cumsum(whole.area // strides**2), cells, "right")
        other_scores, other_ltrb, depth = scores.copy(), ltrb.copy(), np.zeros(len(cells))
        for window in windows_around(wanted, MIRROR_MARGIN_PX, whole):
            seen, distances = self._engine.run(codes[window.slices][::-1, ::-1].T)
            before, after = centres - [window.left, window.top], [window.right, window.bottom] - centres
            inside = np.minimum(before, after).min(1)
            own = np.flatnonzero(inside > depth)  # each cell is heard in the window that it lies deepest in
            row, col = (after[own] // strides[grid[own], None]).astype(int).T
            first = np.r_[0, np.cumsum(window.area // strides**2)][grid[own]]
            mirror = first + row * (window.height // strides[grid[own]]) + col
            other_scores[:, own], other_ltrb[own], depth[own] = seen[:, mirror], distances[::-1, mirror].T, inside[own]
        weight, other = scores.max(0)[:, None] ** 2, other_scores.max(0)[:, None] ** 2
        return (scores + other_scores) / 2, (ltrb * weight + other_ltrb * other) / (weight + other)


@lru_cache(maxsize=32)
def cell_centres(height: int, width: int, strides: tuple[int, ...]) -> NDArray:
    """The (x, y) of every output cell. Kept outside the graph, where 16-bit floats could not hold such numbers."""
    grids = [(np.indices((height // step, width // step), np.float32)[::-1] + 0.5) * step for step in strides]
    return np.concatenate([grid.reshape(2, -1).T for grid in grids])
