"""`Detector`: a model, ready to search scenes."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.detection.cfar import CfarFinder
from sarship.detection.detections import Detections
from sarship.detection.finders import Finder, NetworkFinder
from sarship.detection.maps import Maps
from sarship.detection.search import CHIP_PX, SMALLEST_CHIP_PX, Search
from sarship.detection.survey import Survey
from sarship.errors import SarshipError
from sarship.files import cache_folder
from sarship.hardware import usable_cores, wants_cuda
from sarship.maritime.chart import Chart, Named
from sarship.model_file import SHIPPED, ModelFile
from sarship.progress import Progress, silent
from sarship.scenes.inputs import open_scene
from sarship.scenes.remote import Url
from sarship.scenes.scene import Scene

LOWEST_THRESHOLD = 0.001
MAX_SCENES_AT_ONCE = 3  # each holds a band of rows in memory

Source = Scene | NDArray | Url | str | os.PathLike[str]


class Detector:
    """Finds ships with a shipped model, a model file, or `"cfar"`.

    `threshold` replaces the model's own. `dense` runs the model on every pixel, without the screen.
    `land` is "auto", "none" or a file of polygons; `aoi` is such a file or (west, south, east, north); `exclude` is a
    file of fixed structures. `ais` names AIS files, whose clock is `ais_utc_offset_h` ahead of UTC.
    `pictures` keeps what `Detections.report` shows.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Finder = "default",
        *,
        threshold: float | None = None,
        dense: bool = False,
        device: str = "auto",
        threads: int | None = None,
        land: Named = "auto",
        aoi: Named | Sequence[float] | None = None,
        exclude: Named | None = None,
        ais: Named | Iterable[Named] = (),
        ais_utc_offset_h: float = 0,
        pictures: bool = False,
    ) -> None:
        if threshold is not None and not LOWEST_THRESHOLD <= threshold <= 1:
            raise SarshipError(f"The threshold is a score from {LOWEST_THRESHOLD} to 1, not {threshold}.")
        if threads is not None and threads < 1:
            raise SarshipError(f"The number of threads must be 1 or more, not {threads}.")
        self.threads = min(threads or usable_cores(), usable_cores())
        self.finder = _load(os.fspath(model), device, self.threads) if isinstance(model, str | os.PathLike) else model
        self.name = os.fspath(model) if isinstance(model, str | os.PathLike) else type(model).__name__
        self.threshold = self.finder.threshold if threshold is None else threshold
        self.dense, self.pictures = dense, pictures
        self.chart = Chart(land, aoi, exclude, ais, ais_utc_offset_h)
        self._pool = ThreadPoolExecutor(self.threads, "sarship")

    def detect(self, scene: Source, *, progress: Progress = silent, **stated: Any) -> Detections:
        """The ships of a scene, an image file or an array, best first. Other keywords are `open_scene`'s."""
        if not isinstance(scene, Scene):
            with open_scene(scene, **stated) as opened:
                return self.detect(opened, progress=progress)
        if stated:
            raise TypeError(f"Give {', '.join(stated)} to open_scene: this scene is already open.")
        started = time.perf_counter()
        # Before the search, so that a bad AIS file is told at once.
        reports = self.chart.reports(scene)
        maps = Maps(scene, *self.chart.cells(scene), overview=self.pictures)
        # A report shows the sea around a ship, and interference is told by it. A hull is measured from little.
        chips = CHIP_PX if self.pictures or scene.radar else SMALLEST_CHIP_PX * bool(scene.pixel_size_m)
        search = Search(scene, self.finder, self.threshold, self.dense, self._pool, self.threads, maps, chips)
        survey = Survey(scene, search.run(progress), maps, self.chart, self.finder.class_names)
        return survey.finish(reports, self.settings, started)

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides the result, besides the scene."""
        return {"model": Path(self.name).name, "threshold": self.threshold, "dense": self.dense, **self.chart.settings}

    def detect_each(
        self, scenes: Iterable[Source] | dict[str, Path | Url], *, progress: Progress = silent, **stated: Any
    ) -> Iterator[Detections | SarshipError]:
        """The ships of each scene in order, or the error that it alone failed with. A dict gives files their names.

        Several scenes go on at once, so that small ones keep every core busy too.
        """
        named = list(scenes.items()) if isinstance(scenes, dict) else [(None, scene) for scene in scenes]
        shares = np.zeros(len(named))

        def one(nth: int) -> Detections | SarshipError:
            def advance(share: float) -> None:
                if stopped:
                    raise InterruptedError
                shares[nth] = share
                progress(float(shares.mean()))

            name, source = named[nth]
            try:
                return self.detect(source, progress=advance, **stated, **({"name": name} if name else {}))
            except SarshipError as error:
                return error

        stopped = False
        running: deque[Future[Detections | SarshipError]] = deque()
        with ThreadPoolExecutor(min(self.threads + 1, MAX_SCENES_AT_ONCE)) as readers:
            try:
                for nth in range(len(named)):
                    running.append(readers.submit(one, nth))
                    if len(running) > 2 * MAX_SCENES_AT_ONCE:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()
            finally:
                stopped = True
                readers.shutdown(cancel_futures=True)


def _load(model: str, device: str, threads: int) -> Finder:
    if model == "cfar":
        return CfarFinder()
    file = ModelFile.open(model)
    if wants_cuda(device):
        from sarship.detection.torch_engine import TorchEngine
        from sarship.networks.building import load_network

        return NetworkFinder(file.card, TorchEngine(load_network(file), "cuda"))

    from sarship.detection.openvino_engine import OpenVinoEngine

    # Only the shipped models are kept compiled, so the cache does not grow with each model that is trained.
    kept = cache_folder() / f"{file.path.stem}.compiled" if file.path.parent == SHIPPED else None
    return NetworkFinder(file.card, OpenVinoEngine(file.graphs, threads, str(file.path), kept))
