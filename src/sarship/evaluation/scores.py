"""Figures from matches: precision, recall and F1, curves, and bootstrap intervals over images."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from sarship.evaluation.matching import Matches

FIGURES = {
    "ap": "AP50-95",
    "ap50": "AP50",
    "ap75": "AP75",
    "ap_small": "APs",
    "ap_medium": "APm",
    "ap_large": "APl",
    "precision": "P",
    "recall": "R",
    "f1": "F1",
}
RECALL_STEPS = np.linspace(0, 1, 101)
RESAMPLES = 500
PLATEAU = 0.01  # thresholds whose F1 is this near the best are as good, for all that a validation list can tell


def at_threshold(
    classes: Iterable[Matches], threshold: float, weights: NDArray | None = None
) -> dict[str, float | None]:
    """Precision, recall and F1 at IoU 0.5, with each image counted `weights` times."""
    true = false = wanted = 0.0
    for matches in classes:
        each = np.ones(len(matches.wanted)) if weights is None else weights
        kept = each[matches.image] * (matches.score >= threshold)
        true, false, wanted = (
            true + kept @ matches.true[0],
            false + kept @ matches.false[0],
            wanted + each @ matches.wanted,
        )
    return {
        "precision": float(true / (true + false)) if true + false else None,
        "recall": float(true / wanted) if wanted else None,
        "f1": float(2 * true / (true + false + wanted)) if wanted else None,
    }


def precision_curves(matches: Matches, weights: NDArray | None = None) -> NDArray:
    """COCO's precision (IoUs, 101 recalls) of one class, with each image counted `weights` times."""
    weights = np.ones(len(matches.wanted)) if weights is None else weights
    each = weights[matches.image] * matches.counted
    # Most detections are false at every IoU. The curve has no point at those, and needs only their running count.
    plain, rest = matches.always_false, np.flatnonzero(~matches.always_false)
    true, false = (np.cumsum(fate[:, rest] * each[rest], 1) for fate in (matches.true, matches.false))
    false += np.cumsum(each * plain)[rest]
    precision = np.pad(true / np.maximum(true + false, 1e-9), [(0, 0), (0, 1)])
    envelope = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
    recalls = true / (weights @ matches.wanted)
    return np.stack([row[np.searchsorted(recall, RECALL_STEPS)] for row, recall in zip(envelope, recalls, strict=True)])


def average_precision(classes: Iterable[Matches], weights: NDArray | None = None) -> dict[str, float | None]:
    """COCO's, as the mean over the classes that have something to find."""
    curves = [
        precision_curves(matches, weights)
        for matches in classes
        if (matches.wanted.any() if weights is None else weights @ matches.wanted)
    ]
    if not curves:
        return dict.fromkeys(("ap", "ap50", "ap75"))
    by_iou = np.mean(curves, (0, 2))
    return {"ap": float(by_iou.mean()), "ap50": float(by_iou[0]), "ap75": float(by_iou[5])}


def resampled(classes: Sequence[Matches], image_count: int, threshold: float) -> dict[str, NDArray]:
    """Each figure over resamples of the images. The resamples depend on the count alone, so two models' pair up."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(image_count, size=image_count), minlength=image_count).astype(float)
        rows.append(average_precision(classes, weights) | at_threshold(classes, threshold, weights))
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def interval(values: NDArray) -> list[float] | None:
    """The middle 95%."""
    values = values[~np.isnan(values)]
    return np.quantile(values, [0.025, 0.975]).tolist() if values.size else None


def best_threshold(classes: Sequence[Matches]) -> float | None:
    """The middle of the range of thresholds with the best F1; None if no threshold finds anything."""
    thresholds = np.arange(0.05, 0.9, 0.01)
    f1 = np.array([at_threshold(classes, threshold)["f1"] or 0 for threshold in thresholds])
    return round(float(np.median(thresholds[f1 >= f1.max() - PLATEAU])), 2) if f1.max() else None
