"""Detections of a list of labelled images, to and from COCO results."""

import json
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from sarship.datasets.coco import id_text, read_json
from sarship.datasets.dataset import Dataset, Sample, name_key
from sarship.detection.candidates import Candidates
from sarship.detection.detections import Detections
from sarship.errors import SarshipError
from sarship.files import write_bytes
from sarship.outputs.coco import coco_results


def as_labelled(ships: Detections, dataset: Dataset) -> Candidates:
    """Detections in the data set's own coordinates and classes, with the digits that a results file keeps."""
    known = [name_key(name) for name in dataset.class_names]
    if len(known) == len(ships.class_names) == 1:
        known = [name_key(ships.class_names[0])]  # `ship`, `vessel` and `0` are the same thing
    elif not set(known) & {name_key(name) for name in ships.class_names}:
        raise SarshipError(
            f"The model finds {', '.join(ships.class_names)}, but {dataset.name} has {', '.join(dataset.class_names)}. "
            "Train a model on these classes."
        )
    class_id = np.array(
        [known.index(name_key(name)) if name_key(name) in known else -1 for name in ships["class"]], int
    )
    xyxy = (ships.xyxy - dataset.offset_px).round(2)
    return Candidates.of(xyxy, ships.score.round(5), class_id)[class_id >= 0]


def write_results(path: Path, dataset: Dataset, samples: Sequence[Sample], found: Sequence[Candidates]) -> None:
    entries = [
        entry
        for sample, each in zip(samples, found, strict=True)
        for entry in coco_results(
            sample.image_id,
            sample.path.name,
            each.xyxy,
            each.score,
            [dataset.category_ids[kind] for kind in each.class_id],
        )
    ]
    write_bytes(path, json.dumps(entries).encode())


def read_results(path: Path, dataset: Dataset, samples: Sequence[Sample]) -> list[Candidates]:
    """Each sample's detections. An entry names its image by `file_name`, or else by `image_id` or stem."""
    entries = read_json(path)
    entries = entries["annotations"] if isinstance(entries, dict) and "annotations" in entries else entries
    by_stem = {sample.path.stem: nth for nth, sample in enumerate(samples)}
    by_id = by_stem | {id_text(sample.image_id): nth for nth, sample in enumerate(samples)}
    kinds = {id_text(category): kind for kind, category in enumerate(dataset.category_ids)}
    rows: list[list[list[float]]] = [[] for _ in samples]
    try:
        for entry in entries:
            name = entry.get("file_name")
            image = by_stem.get(PureWindowsPath(name).stem) if name else by_id.get(id_text(entry["image_id"]))
            kind = 0 if len(kinds) == 1 else kinds.get(id_text(entry["category_id"]))
            if kind is None:
                raise ValueError(f"category {entry['category_id']} is none of {dataset.name}'s: {', '.join(kinds)}")
            x, y, width, height = map(float, entry["bbox"])
            if not np.isfinite([x, y, width, height, float(entry["score"])]).all():
                raise ValueError(f"a box or score is not a number in {entry}")
            if image is not None:
                rows[image].append([x, y, x + width, y + height, float(entry["score"]), kind])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise SarshipError(f"{path} is not a list of COCO results: {fault}.") from None
    if entries and not any(rows):
        raise SarshipError(f"No entry of {path} is for an image of this list. Check --data and --split.")
    tables = [np.array(each).reshape(-1, 6) for each in rows]
    return [Candidates.of(table[:, :4], table[:, 4], table[:, 5].astype(int)) for table in tables]
