"""What finds ships in one window: a trained network, run by an engine."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sarship.detection.candidates import MOST_FROM_A_RIVAL, VOTE_SCORE_SHARE, Candidates, merge_cells
from sarship.detection.mirrors import Cells, averaged
from sarship.model_file import SIDE_MULTIPLE_PX, ModelCard

# A half-trained network answers faintly everywhere, and merging costs the square of that. So only the best one in
# 32 cells is heard when they are doubtful, and one in 4 when sure, which is more than hull against hull would fill.
DOUBTFUL_SCORE, DOUBTFUL_ONE_IN, SURE_ONE_IN = 0.1, 32, 4
FAINTEST_JOINED = 0.2  # speckle gives fainter answers all over a scene, and they are not worth a look in the mirror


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
        least = min(max(threshold / MOST_FROM_A_RIVAL, FAINTEST_JOINED), threshold)
        if best.max() < least:
            return Candidates()
        cells = np.flatnonzero(best >= least * VOTE_SCORE_SHARE)
        room = int(np.clip((best >= DOUBTFUL_SCORE).sum(), len(best) // DOUBTFUL_ONE_IN + 64, len(best) // SURE_ONE_IN))
        if len(cells) > room:
            cells = np.sort(cells[np.argpartition(-best[cells], room)[:room]])
        strides = tuple(self.card.strides)
        grid = np.searchsorted(np.cumsum([codes.size // step**2 for step in strides]), cells, "right")
        heard = Cells(grid, cell_centres(*codes.shape, strides)[cells], scores[:, cells], distances[:, cells].T)
        _, centres, scores, ltrb = (
            averaged(self._engine.run, codes, strides, heard, least) if self.card.mirrored else heard
        )
        xyxy = np.hstack([centres - ltrb[:, :2], centres + ltrb[:, 2:]])
        found = Candidates.of(xyxy, scores.max(0), scores.argmax(0))
        found = merge_cells(found[(xyxy[:, 2:] > xyxy[:, :2]).all(1)])
        return found[found.score >= threshold]


@lru_cache(maxsize=32)
def cell_centres(height: int, width: int, strides: tuple[int, ...]) -> NDArray:
    """The (x, y) of every output cell. Kept outside the graph, where 16-bit floats could not hold such numbers."""
    grids = [(np.indices((height // step, width // step), np.float32)[::-1] + 0.5) * step for step in strides]
    return np.concatenate([grid.reshape(2, -1).T for grid in grids])
