"""`evaluate`: a model, or another detector's results, against a labelled list."""

import copy
import logging
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sarship.datasets.dataset import PLACES, Dataset, Sample
from sarship.datasets.loading import open_dataset
from sarship.detection.candidates import Candidates
from sarship.detection.detector import Detector
from sarship.detection.finders import NetworkFinder
from sarship.errors import SarshipError
from sarship.evaluation import scores
from sarship.evaluation.matching import Matching, match
from sarship.evaluation.results import as_labelled, read_results, write_results
from sarship.progress import Progress, silent

logger = logging.getLogger("sarship")


@dataclass(frozen=True)
class Evaluation:
    name: str
    dataset: Dataset
    split: str
    samples: list[Sample]
    found: list[Candidates]  # for each sample, in the labels' coordinates
    threshold: float  # for precision, recall and F1

    @cached_property
    def matching(self) -> Matching:
        return match(self.samples, self.found, len(self.dataset.class_names))

    @cached_property
    def scores(self) -> dict[str, float | None]:
        """Fractions under ap, ap50, ap75, ap_small, ap_medium, ap_large, precision, recall, f1; None for n/a."""
        classes = self.matching.classes.values()
        sizes = {f"ap_{size}": scores.average_precision(each)["ap"] for size, each in self.matching.by_size.items()}
        return scores.average_precision(classes) | sizes | scores.at_threshold(classes, self.threshold)

    @cached_property
    def resampled(self) -> dict[str, NDArray]:
        return scores.resampled(list(self.matching.classes.values()), len(self.samples), self.threshold)

    def part(self, tag: str) -> "Evaluation | None":
        """The same for the images of one list or place alone, if there are any."""
        chosen = [nth for nth, sample in enumerate(self.samples) if tag in sample.tags]
        samples, found = [self.samples[nth] for nth in chosen], [self.found[nth] for nth in chosen]
        return Evaluation(self.name, self.dataset, tag, samples, found, self.threshold) if chosen else None

    def report(self) -> dict[str, Any]:
        """What `sarship eval --json` prints."""
        classes = {
            self.dataset.class_names[kind]: scores.average_precision([each])
            | scores.at_threshold([each], self.threshold)
            for kind, each in self.matching.classes.items()
        }
        return {
            "model": self.name,
            "data": self.dataset.name,
            "split": self.split,
            "images": len(self.samples),
            "objects": sum(int((~sample.ignored).sum()) for sample in self.samples),
            "threshold": self.threshold,
            **self.scores,
            "intervals": {name: scores.interval(values) for name, values in self.resampled.items()},
            "sizes": {size: scores.at_threshold(each, self.threshold) for size, each in self.matching.by_size.items()},
            "classes": classes,
            **{place: part.scores for place in PLACES if (part := self.part(place))},
        }

    def save_predictions(self, path: str | os.PathLike[str]) -> None:
        """Write COCO results, in the labels' coordinates."""
        write_results(Path(path), self.dataset, self.samples, self.found)


def evaluate(
    model: str | os.PathLike[str] | Detector | None = None,
    data: str | os.PathLike[str] | Dataset = ".",
    split: str | None = None,
    *,
    results: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score a model, run just as `detect` runs it, or a file of COCO results.

    `split` is `test` by default, or all images where the set has no lists. `threshold` is by default the model's
    own; results have none, so they are given the one that suits them best.
    """
    if model is not None and results is not None:
        raise SarshipError("Give a model or a file of results, not both.")
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    split = split or ("test" if dataset.splits else "all")
    samples = dataset.split(split)
    if results is not None:
        found = read_results(Path(results), dataset, samples)
        if threshold is None:
            threshold = scores.best_threshold(list(match(samples, found, len(dataset.class_names)).classes.values()))
        return Evaluation(Path(results).name, dataset, split, samples, found, threshold or 0.0)

    detector = copy.copy(model) if isinstance(model, Detector) else Detector(model or "default")
    threshold = detector.threshold if threshold is None else threshold
    detector.threshold = min(threshold, detector.finder.scoring_threshold)
    trained = detector.finder.card.trained if isinstance(detector.finder, NetworkFinder) else {}
    if trained.get("data") == dataset.name and split in ("all", "train"):
        logger.warning("%s learned from these images, which flatters it. Score it on a test list.", detector.name)
    found, masked = [], 0
    for ships in detector.detect_each([sample.path for sample in samples], progress=progress):
        if isinstance(ships, SarshipError):
            raise ships
        found.append(as_labelled(ships, dataset))
        masked += any(" land" in note for note in ships.scenes[0].notes)
    if masked:
        logger.warning(
            "Land was skipped in %d images, as detect skips it. For rivers and lakes, pass --land none.", masked
        )
    return Evaluation(detector.name, dataset, split, samples, found, threshold)
