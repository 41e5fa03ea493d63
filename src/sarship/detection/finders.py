"""What finds ships in windows: a trained network, run by an engine."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sarship.detection.candidates import MOST_FROM_A_RIVAL, VOTE_SCORE_SHARE, Candidates, merge_cells
from sarship.detection.mirrors import Answer, Cells, averaged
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

    def find(self, windows: Sequence[tuple[NDArray, float]], threshold: float) -> list[Candidates]:
        """The ships in each window, given as its 2-D amplitude and the mean of that over its sea. Thread-safe."""


class Engine(Protocol):
    @property
    def runs_on(self) -> str: ...

    def run(self, codes: NDArray) -> Answer:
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

    def find(self, windows: Sequence[tuple[NDArray, float]], threshold: float) -> list[Candidates]:
        return self._find([self.card.scaling.codes(amplitude, level) for amplitude, level in windows], threshold)

    def find_in_codes(self, codes: NDArray, threshold: float) -> Candidates:
        return self._find([codes], threshold)[0]

    def _find(self, windows: Sequence[NDArray], threshold: float) -> list[Candidates]:
        """Each step is taken for all windows before the next, while its code and weights are in the CPU's cache."""
        windows = [_padded(codes) for codes in windows]
        least = min(max(threshold / MOST_FROM_A_RIVAL, FAINTEST_JOINED), threshold)
        answers = {nth: answer for nth, answer in enumerate(self._run(windows)) if answer[0].max() >= least}
        windows, count = [windows[nth] for nth in answers], len(windows)
        heard = [self._heard(codes, answer, least) for codes, answer in zip(windows, answers.values(), strict=True)]
        if self.card.mirrored:
            heard = averaged(self._run, windows, self.card.strides, heard, least)
        found = [Candidates()] * count
        for nth, cells in zip(answers, heard, strict=True):
            found[nth] = _ships(cells, threshold)
        return found

    def _run(self, windows: Sequence[NDArray]) -> list[Answer]:
        """Those of one shape in a row: a change of shape costs an engine as much as a small window does."""
        order = sorted(range(len(windows)), key=lambda nth: windows[nth].shape)
        answers = {nth: self._engine.run(windows[nth]) for nth in order}
        return [answers[nth] for nth in range(len(windows))]

    def _heard(self, codes: NDArray, answer: Answer, least: float) -> Cells:
        scores, distances = answer
        best = scores.max(0)
        cells = np.flatnonzero(best >= least * VOTE_SCORE_SHARE)
        sure = int(np.count_nonzero(best >= DOUBTFUL_SCORE))
        room = min(max(sure, len(best) // DOUBTFUL_ONE_IN + 64), len(best) // SURE_ONE_IN)
        if len(cells) > room:
            cells = np.sort(cells[np.argpartition(-best[cells], room)[:room]])
        strides = tuple(self.card.strides)
        grid = np.searchsorted(np.cumsum([codes.size // step**2 for step in strides]), cells, "right")
        return Cells(grid, cell_centres(*codes.shape, strides)[cells], scores[:, cells], distances[:, cells].T)


def _padded(codes: NDArray) -> NDArray:
    padding = [(0, -side % SIDE_MULTIPLE_PX) for side in codes.shape]
    return np.pad(codes, padding) if any(after for _, after in padding) else codes


def _ships(cells: Cells, threshold: float) -> Candidates:
    _, centres, scores, ltrb = cells
    xyxy = np.hstack([centres - ltrb[:, :2], centres + ltrb[:, 2:]])
    found = Candidates.of(xyxy, scores.max(0), scores.argmax(0))
    found = merge_cells(found[(xyxy[:, 2:] > xyxy[:, :2]).all(1)])
    return found[found.score >= threshold]


@lru_cache(maxsize=32)
def cell_centres(height: int, width: int, strides: tuple[int, ...]) -> NDArray:
    """The (x, y) of every output cell. Kept outside the graph, where 16-bit floats could not hold such numbers."""
    grids = [(np.indices((height // step, width // step), np.float32)[::-1] + 0.5) * step for step in strides]
    return np.concatenate([grid.reshape(2, -1).T for grid in grids])
