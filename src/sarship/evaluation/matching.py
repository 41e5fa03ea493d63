"""Matching detections to labels by COCO's rules, which hotcoco applies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import hotcoco
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.dataset import Sample
from sarship.detection.candidates import Candidates

COCO_MAX_BOXES = 100  # for each image, in average precision
IMAGES_AT_ONCE = 256  # the library's records take some 5 kB a detection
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


class _Fates(NamedTuple):
    """The like for one image."""

    image: int
    entry: NDArray
    score: NDArray
    true: NDArray
    false: NDArray
    wanted: int


@dataclass(frozen=True)
class Matching:
    classes: dict[int, Matches]
    by_size: dict[str, list[Matches]]


def match(samples: Sequence[Sample], found: Sequence[Candidates], class_count: int) -> Matching:
    """`found` holds each sample's detections, in the labels' coordinates."""
    first_entry = np.cumsum([0, *map(len, found)])
    groups: dict[tuple[int, int], list[_Fates]] = {}
    for first in range(0, len(samples), IMAGES_AT_ONCE):
        part = slice(first, first + IMAGES_AT_ONCE)
        for size, record in _records(samples[part], found[part], class_count):
            matched, ignored = (np.array(record[key], bool).reshape(IOU_STEPS, -1) for key in ("dtMatched", "dtIgnore"))
            fates = _Fates(
                image=first + record["image_id"],
                entry=first_entry[first] + np.array(record["dtIds"], int) - 1,
                score=np.array(record["dtScores"], float),
                true=matched & ~ignored,
                false=~matched & ~ignored,
                wanted=record["gtIgnore"].count(False),
            )
            groups.setdefault((size, record["category_id"]), []).append(fates)
    gathered = {key: _gather(groups.pop(key), len(samples)) for key in sorted(groups)}
    return Matching(
        classes={kind: matches for (size, kind), matches in gathered.items() if size == 0},
        by_size={name: [m for (size, _), m in gathered.items() if size == nth] for nth, name in enumerate(SIZES, 1)},
    )


def _records(
    samples: Sequence[Sample], found: Sequence[Candidates], class_count: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    """The library's account of each image and class: for all sizes as 0, and then for each of `SIZES`."""
    truth = [note for image, sample in enumerate(samples) for note in sample.coco_annotations(image, first_category=0)]
    labels = hotcoco.COCO(
        {
            "images": [{"id": nth, "width": each.width, "height": each.height} for nth, each in enumerate(samples)],
            "categories": [{"id": kind, "name": str(kind)} for kind in range(class_count)],
            "annotations": [{"id": nth, **note} for nth, note in enumerate(truth, 1)],
        }
    )
    results = [
        np.column_stack([np.full(len(each), image), boxes.to_xywh(each.xyxy), each.score, each.class_id])
        for image, each in enumerate(found)
    ]
    evaluation = hotcoco.COCOeval(labels, labels.load_res(np.concatenate(results)), "bbox")
    # Precision and recall at a threshold count every detection, however crowded the image.
    evaluation.params.max_dets = [max([COCO_MAX_BOXES, *map(len, found)])]
    evaluation.evaluate()
    ranges = [list(each) for each in evaluation.params.area_rng]
    return ((ranges.index(list(record["aRng"])), record) for record in filter(None, evaluation.eval_imgs))


def _gather(images: list[_Fates], image_count: int) -> Matches:
    image, entries, scores, true, false, labels = zip(*sorted(images, key=lambda each: each.image), strict=True)
    counts, score = list(map(len, scores)), np.concatenate(scores)
    order = np.argsort(-score, kind="stable")
    return Matches(
        image=np.repeat(image, counts)[order],
        entry=np.concatenate(entries)[order],
        score=score[order],
        counted=boxes.expand(np.array(counts))[1][order] < COCO_MAX_BOXES,
        true=np.hstack(true)[:, order],
        false=np.hstack(false)[:, order],
        wanted=np.bincount(image, labels, image_count),
    )
