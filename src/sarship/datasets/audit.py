"""The audit of a data set: sizes, anchors, repairs, duplicates, leaks between lists, and boxes off their ships."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets import overlap
from sarship.datasets.anchors import fit_anchors, shape_ious
from sarship.datasets.dataset import LISTS, Dataset, Sample
from sarship.datasets.images import read_amplitude
from sarship.hardware import usable_cores
from sarship.progress import Progress, silent

RIM_PX = 4  # the bright pixels of a box are looked for this far outside it
CLEAR_RATIO = 3.0  # of amplitude, between a ship and the water around it, for it to count in the offset
NOTABLE_OFFSET_PX = 0.35
PERCENTILES = (5, 25, 50, 75, 95)


def audit(dataset: Dataset, progress: Progress = silent) -> dict[str, Any]:
    """What `sarship data check --json` prints. `findings` says in words what needs attention."""
    samples = dataset.samples

    def look(sample: Sample) -> tuple[overlap.Signature, list[NDArray]]:
        amplitude = read_amplitude(sample.path)[0]
        offsets = (_offset(amplitude, box) for box in sample.xyxy)
        return overlap.signature(amplitude), [offset for offset in offsets if offset is not None]

    signatures, offsets = [], []
    with ThreadPoolExecutor(usable_cores()) as pool:
        for signature, own in pool.map(look, samples):
            signatures.append(signature)
            offsets += own
            progress(len(signatures) / len(samples))

    shifts, shapes = overlap.overlaps(signatures), [(sample.height, sample.width) for sample in samples]
    same = overlap.copies(signatures) | {
        (a, b) for (a, b), by in shifts.items() if by == (0, 0) and shapes[a] == shapes[b]
    }
    shared = shifts.keys() - same

    def named(pairs: set[tuple[int, int]]) -> list[list[str]]:
        return [[dataset.label(samples[nth]) for nth in pair] for pair in sorted(pairs)]

    def across_lists(pair: tuple[int, int]) -> bool:
        first, second = (samples[nth].tags & set(LISTS) for nth in pair)
        return bool(first and second and first != second)

    report = {
        "data": dataset.name,
        "layout": dataset.layout,
        "images": len(samples),
        "empty_images": sum(not len(sample.xyxy) for sample in samples),
        "lists": {name: len(dataset.split(name)) for name in dataset.splits},
        "classes": {
            name: sum(int((s.class_id == nth).sum()) for s in samples) for nth, name in enumerate(dataset.class_names)
        },
        **_size_statistics(dataset.box_sizes()),
        "offset_px": np.median(offsets, 0).round(2).tolist() if offsets else None,
        "offset_error_px": round(float(1.25 * np.std(offsets, 0).max() / np.sqrt(len(offsets))), 2)
        if offsets
        else None,
        "known_offset_px": dataset.offset_px,
        "repairs": dataset.repairs,
        "duplicates": named(same),
        "duplicates_across_lists": named(set(filter(across_lists, same))),
        "overlaps_across_lists": named(set(filter(across_lists, shared))),
    }
    return report | {"findings": _findings(report)}


def _size_statistics(sizes: NDArray) -> dict[str, Any]:
    if not len(sizes):
        return {}
    anchors, sides = fit_anchors(sizes), np.sqrt(sizes.prod(1))
    counts = np.histogram(sides, [0, 32, 96, np.inf])[0].tolist()
    return {
        "long_side_px": dict(
            zip((f"{p}%" for p in PERCENTILES), np.percentile(sizes.max(1), PERCENTILES).round(1).tolist(), strict=True)
        ),
        "coco_sizes": dict(zip(("small", "medium", "large"), counts, strict=True)),
        "anchors": anchors.tolist(),
        "anchor_iou": round(float(shape_ious(sizes, anchors).max(1).mean()), 3),
    }


def _offset(amplitude: NDArray, xyxy: NDArray) -> NDArray | None:
    """How far right of and below a box's centre its bright pixels lie; None unless the ship stands clear."""
    left, top, right, bottom = np.rint(xyxy).astype(int) + RIM_PX * np.array([-1, -1, 1, 1])
    if min(left, top) < 0 or bottom > amplitude.shape[0] or right > amplitude.shape[1]:
        return None
    patch = amplitude[top:bottom, left:right].astype(float)
    rim = np.sort(np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]]))
    water, ship = rim[int(0.9 * len(rim))], np.sort(patch, None)[int(0.97 * patch.size)]
    if ship <= CLEAR_RATIO * rim[len(rim) // 2] or ship <= 1.5 * water:
        return None
    hull = cv2.moments(np.clip((patch - water) / (ship - water) * 4 - 1, 0, 1))
    return np.array([left + hull["m10"] / hull["m00"], top + hull["m01"] / hull["m00"]]) + 0.5 - boxes.centres(xyxy)


def _findings(report: dict[str, Any]) -> list[str]:
    findings = []
    if report["offset_px"]:
        x, y = (value - report["known_offset_px"] for value in report["offset_px"])
        if max(abs(x), abs(y)) > max(NOTABLE_OFFSET_PX, 3 * report["offset_error_px"]):
            findings.append(
                f"The bright pixels lie {x:+.1f} px right of and {y:+.1f} px below their boxes, which costs accuracy. "
                f"Mend it with `sarship data convert --shift {x:.1f},{y:.1f}`."
            )
    phrases = {
        "duplicates": "pairs of images are the same picture",
        "duplicates_across_lists": "of those pairs span two lists; training leaves out exact copies of test images",
        "overlaps_across_lists": "pairs of images in different lists show the same ground, which flatters scores",
        "repairs": "repairs were made on reading",
    }
    return findings + [f"{len(report[key])} {phrase}." for key, phrase in phrases.items() if report[key]]
