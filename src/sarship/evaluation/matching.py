"""Matching detections to labels by COCO's rules, which hotcoco applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hotcoco
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.dataset import Sample
from sarship.detection.candidates import Candidates

COCO_MAX_BOXES = 100  # for each image, in average precision
IOU_STEPS = 10  # 0.5, 0.55, ... 0.95
SIZES = ("small", "medium", "large")  # under 32 x 32, under 96 x 96, and the rest


@dataclass(frozen=True)
class Matches:
    """The fate of each detection of one class, best first, at each IoU."""

    image: NDArray  # (detections,) index of its image
    entry: NDArray  # (detections,) index among the detections of all images, one image after another
    score: NDArray
    counted: NDArray  # (detections,) among the first hundred of its image, which alone count in average precision
    true: NDArray  # (IoUs, detections)
    false: NDArray  # an ignored detection is neither
    wanted: NDArray  # (images,) the number of labels to be found

    @cached_property
    def always_false(self) -> NDArray:
        return np.asarray(self.false.all(0))


@dataclass(frozen=True)
class Matching:
    coco: dict[str, float | None]  # the library's own figures; None where there is nothing to find
    classes: dict[int, Matches]
    by_size: dict[str, list[Matches]]


def match(samples: Sequence[Sample], found: Sequence[Candidates], class_count: int) -> Matching:
    """`found` holds each sample's detections, in the labels' coordinates."""
    truth = [note for image, sample in enumerate(samples) for note in sample.coco_annotations(image, first_category=0)]
    labels = hotcoco.COCO(
        {
            "images": [{"id": nth, "width": each.width, "height": each.height} for nth, each in enumerate(samples)],
            "categories": [{"id": kind, "name": str(kind)} for kind in range(class_count)],
            "annotations": [{"id": nth, **note} for nth, note in enumerate(truth, 1)],
        }
    )
    results = [
        {"image_id": image, "category_id": int(kind), "bbox": box, "score": float(score)}
        for image, each in enumerate(found)
        for box, kind, score in zip(boxes.to_xywh(each.xyxy).tolist(), each.class_id, each.score, strict=True)
    ]
    evaluation = hotcoco.COCOeval(labels, labels.load_res(results), "bbox")
    # Precision and recall at a threshold count every detection, however crowded the image.
    evaluation.params.max_dets = [COCO_MAX_BOXES, max([COCO_MAX_BOXES + 1, *map(len, found)])]
    evaluation.evaluate()
    evaluation.accumulate()

    precision = np.asarray((evaluation.eval or {})["precision"])[..., 0]  # (IoUs, recalls, classes, sizes)
    parts = {"ap": precision[..., 0], "ap50": precision[0, ..., 0], "ap75": precision[5, ..., 0]}
    parts |= {f"ap_{size}": precision[..., nth] for nth, size in enumerate(SIZES, 1)}
    coco = {name: float(part[part >= 0].mean()) if (part >= 0).any() else None for name, part in parts.items()}

    groups: dict[tuple[int, int], list[dict[str, Any]]] = {}
    ranges = [list(each) for each in evaluation.params.area_rng]
    for record in filter(None, evaluation.eval_imgs):
        groups.setdefault((ranges.index(list(record["aRng"])), record["category_id"]), []).append(record)
    gathered = {key: _gather(records, len(samples)) for key, records in sorted(groups.items())}
    return Matching(
        coco=coco,
        classes={kind: matches for (size, kind), matches in gathered.items() if size == 0},
        by_size={name: [m for (size, _), m in gathered.items() if size == nth] for nth, name in enumerate(SIZES, 1)},
    )


def _gather(records: list[dict[str, Any]], image_count: int) -> Matches:
    records = sorted(records, key=lambda record: record["image_id"])
    wanted = np.zeros(image_count)
    for record in records:
        wanted[record["image_id"]] = record["gtIgnore"].count(False)
    counts = [len(record["dtScores"]) for record in records]
    score = np.concatenate([record["dtScores"] for record in records])
    order = np.argsort(-score, kind="stable")
    matched, ignored = (
        np.hstack([np.array(record[key], bool).reshape(IOU_STEPS, -1) for record in records])[:, order]
        for key in ("dtMatched", "dtIgnore")
    )
    return Matches(
        image=np.repeat([record["image_id"] for record in records], counts)[order],
        entry=np.concatenate([record["dtIds"] for record in records]).astype(int)[order] - 1,
        score=score[order],
        counted=np.concatenate([np.arange(count) < COCO_MAX_BOXES for count in counts])[order],
        true=matched & ~ignored,
        false=~matched & ~ignored,
        wanted=wanted,
    )
