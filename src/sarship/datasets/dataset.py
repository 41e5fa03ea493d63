"""The `Dataset`: images, their boxes, and the lists they belong to."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.errors import SarshipError

LISTS = ("train", "val", "test")
PLACES = ("inshore", "offshore")
CONVERTED = "sarship-converted.md"  # marks a folder whose boxes need no offset, whatever it was made from
_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test", "trainval": "train"}


def name_key(name: str) -> str:
    """What the spellings of one class or file name share: they differ in case, and in how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def tags_in(text: str) -> set[str]:
    """The lists and places that a file or folder name speaks of: `test_inshore`, `train2017`."""
    words = (_SPELLINGS.get(word, word) for word in re.findall("[a-z]+", text.lower()))
    return {word for word in words if word in LISTS + PLACES}


@dataclass
class Labels:
    """What a label file says of one image, before any checking."""

    image: Path
    source: Path
    xyxy: list[list[float]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    ignored: list[bool] = field(default_factory=list)  # crowds and difficult objects: neither wanted nor wrong
    tags: set[str] = field(default_factory=set)
    stated_size: tuple[float, float] | None = None
    fractions: bool = False  # of the image's width and height, in place of pixels
    image_id: int | str | None = None

    def add(self, name: str, xyxy: list[float], *, ignored: bool = False) -> None:
        self.names.append(name)
        self.xyxy.append(xyxy)
        self.ignored.append(ignored)


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    image_id: int | str
    width: int
    height: int
    xyxy: NDArray  # as published; add the data set's `offset_px` for true pixels
    class_id: NDArray
    ignored: NDArray
    tags: frozenset[str]

    def coco_annotations(self, image_id: int | str, first_category: int) -> list[dict[str, Any]]:
        rows = zip(boxes.to_xywh(self.xyxy).tolist(), self.class_id.tolist(), self.ignored.tolist(), strict=True)
        return [
            {
                "image_id": image_id,
                "category_id": first_category + kind,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": int(ignored),
            }
            for box, kind, ignored in rows
        ]


@dataclass(frozen=True)
class Dataset:
    name: str
    layout: str
    class_names: list[str]
    category_ids: list[int | str]  # of each class, in COCO results
    samples: list[Sample]
    offset_px: float = 0.0  # from the published boxes to the hulls, right and down
    repairs: list[str] = field(default_factory=list)

    @property
    def splits(self) -> list[str]:
        found = {tag for sample in self.samples for tag in sample.tags}
        return [name for name in LISTS if name in found]

    def box_sizes(self, samples: Iterable[Sample] | None = None) -> NDArray:
        """The widths and heights of all boxes, or of those of `samples`."""
        return boxes.sizes(np.concatenate([sample.xyxy for sample in samples or self.samples]))

    def label(self, sample: Sample) -> str:
        return " ".join([sample.path.name, *(f"({name})" for name in self.splits if name in sample.tags)])

    def split(self, name: str) -> list[Sample]:
        """`train`, `val`, `test`, `all`, or one of them with a place: `test_inshore`."""
        wanted = tags_in(name)
        samples = [sample for sample in self.samples if wanted <= sample.tags]
        if not samples or not (wanted or name == "all"):
            raise SarshipError(f"{self.name} has no list {name!r}. It has: {', '.join([*self.splits, 'all'])}.")
        return samples

    def for_training(self, validation_share: float) -> tuple[list[Sample], list[Sample]]:
        """Training and validation images. No image of the test list, nor a copy of one, is among them.

        The validation images are the set's own, or else a share of train that is the same in every run.
        """
        test = [sample for sample in self.samples if "test" in sample.tags]
        usable = _without_copies(
            [s for s in self.samples if s.tags & {"train", "val"} or "train" not in self.splits], test
        )
        validation = [sample for sample in usable if "val" in sample.tags]
        if not validation:
            labelled = [sample for sample in usable if len(sample.xyxy)]
            empty = [sample for sample in usable if not len(sample.xyxy)]
            count = max(round(validation_share * len(labelled)), int(validation_share > 0 and len(labelled) > 4))
            validation = _draw(labelled, count) + _draw(empty, round(validation_share * len(empty)))
        train = _without_copies(usable, validation)
        if not any(len(sample.xyxy) for sample in train):
            raise SarshipError(f"{self.name} has no labelled object to train on outside its validation and test lists.")
        return train, validation


def _draw(samples: list[Sample], count: int) -> list[Sample]:
    return sorted(samples, key=lambda sample: hashlib.sha256(sample.path.stem.encode()).digest())[:count]


def _without_copies(samples: list[Sample], others: Iterable[Sample]) -> list[Sample]:
    by_size: dict[int, list[Path]] = {}
    for other in others:
        by_size.setdefault(other.path.stat().st_size, []).append(other.path)

    def is_copy(path: Path) -> bool:
        return any(
            path == other or path.read_bytes() == other.read_bytes() for other in by_size.get(path.stat().st_size, ())
        )

    return [sample for sample in samples if not is_copy(sample.path)]
