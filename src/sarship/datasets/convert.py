"""Writing a data set anew as VOC, COCO or YOLO: repaired, in true pixels, and shrunk if asked."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import cv2
import numpy as np
import yaml

from sarship import boxes
from sarship.datasets.dataset import CONVERTED, LISTS, PLACES, Dataset, Sample, name_key
from sarship.datasets.images import read_amplitude
from sarship.errors import SarshipError
from sarship.files import whole_file
from sarship.progress import Progress, silent


def convert(
    dataset: Dataset,
    out: str | os.PathLike[str],
    layout: str,
    *,
    shift_px: tuple[float, float] = (0, 0),
    scale: float = 1.0,
    progress: Progress = silent,
) -> None:
    """Write `dataset` in the new folder `out`. Boxes move right and down by `shift_px`, beyond the set's own offset."""
    if layout.lower() not in WRITERS:
        raise SarshipError(f"Unknown form {layout!r}. Choose from: {', '.join(WRITERS)}.")
    if not 0 < scale <= 1:
        raise SarshipError(f"--scale must be over 0 and at most 1, not {scale}.")
    if Path(out).exists() and (Path(out).is_file() or any(Path(out).iterdir())):
        raise SarshipError(f"{out} exists. Choose a new folder.")
    folder_of, write_labels = WRITERS[layout.lower()]
    stems = Counter(name_key(sample.path.stem) for sample in dataset.samples)
    with whole_file(Path(out).resolve()) as draft:
        samples = []
        for number, sample in enumerate(dataset.samples, 1):
            stem = sample.path.stem + (f"_{number}" if stems[name_key(sample.path.stem)] > 1 else "")
            moved = replace(sample, xyxy=boxes.shifted(sample.xyxy + dataset.offset_px, *shift_px), image_id=number)
            samples.append(_copy(moved, draft / folder_of(sample) / f"{stem}{sample.path.suffix}", scale))
            progress(number / len(dataset.samples))
        write_labels(replace(dataset, samples=samples), draft)
        _write(draft / CONVERTED, "Written by `sarship data convert`. The boxes are in true pixels.\n")


def _copy(sample: Sample, path: Path, scale: float) -> Sample:
    path.parent.mkdir(parents=True, exist_ok=True)
    width, height = max(round(sample.width * scale), 1), max(round(sample.height * scale), 1)
    if scale == 1:
        shutil.copyfile(sample.path, path)
    else:
        pixels = cv2.resize(read_amplitude(sample.path)[0], (width, height), interpolation=cv2.INTER_AREA)
        path = path.with_suffix(".tif" if pixels.dtype == np.float32 else ".png")
        path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    xyxy = boxes.clipped(sample.xyxy * np.tile([width / sample.width, height / sample.height], 2), width, height)
    return replace(sample, path=path, width=width, height=height, xyxy=xyxy.round(3))


def _list_of(sample: Sample) -> str:
    return next((name for name in reversed(LISTS) if name in sample.tags), "all")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _write_lists(dataset: Dataset, folder: Path, names: list[str]) -> None:
    for name in names:
        if stems := [sample.path.stem for sample in dataset.samples if name in sample.tags]:
            _write(folder / f"{name}.txt", "\n".join([*stems, ""]))


def _write_voc(dataset: Dataset, root: Path) -> None:
    def add(parent: Element, tag: str, **children: object) -> Element:
        element = SubElement(parent, tag)
        for name, value in children.items():
            SubElement(element, name).text = str(value)
        return element

    (root / "Annotations").mkdir()
    for sample in dataset.samples:
        annotation = Element("annotation")
        SubElement(annotation, "filename").text = sample.path.name
        add(annotation, "size", width=sample.width, height=sample.height, depth=1)
        for (xmin, ymin, xmax, ymax), kind, ignored in zip(sample.xyxy, sample.class_id, sample.ignored, strict=True):
            item = add(annotation, "object", name=dataset.class_names[kind], difficult=int(ignored))
            add(item, "bndbox", xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax)
        indent(annotation)
        ElementTree(annotation).write(root / "Annotations" / f"{sample.path.stem}.xml", encoding="utf-8")
    _write_lists(dataset, root / "ImageSets" / "Main", [*LISTS, *PLACES])


def _write_coco(dataset: Dataset, root: Path) -> None:
    categories = [{"id": number, "name": name} for number, name in enumerate(dataset.class_names, 1)]
    for name in {_list_of(sample) for sample in dataset.samples}:
        samples = [sample for sample in dataset.samples if _list_of(sample) == name]
        images = [{"id": s.image_id, "file_name": s.path.name, "width": s.width, "height": s.height} for s in samples]
        notes = [note for sample in samples for note in sample.coco_annotations(sample.image_id, first_category=1)]
        annotations = [{"id": number, **note} for number, note in enumerate(notes, 1)]
        document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        _write(root / "annotations" / f"{name}.json", json.dumps(document))
    _write_lists(dataset, root, [*PLACES])


def _write_yolo(dataset: Dataset, root: Path) -> None:
    for sample in dataset.samples:
        values = np.hstack([boxes.centres(sample.xyxy), boxes.sizes(sample.xyxy)]) / ([sample.width, sample.height] * 2)
        lines = (
            f"{kind} {' '.join(f'{v:.7f}' for v in row)}\n" for kind, row in zip(sample.class_id, values, strict=True)
        )
        _write(root / "labels" / _list_of(sample) / f"{sample.path.stem}.txt", "".join(lines))
    folders = {name: f"images/{name}" for name in dataset.splits}
    _write(root / "data.yaml", yaml.safe_dump({**folders, "names": dataset.class_names}, allow_unicode=True))
    _write_lists(dataset, root, [*PLACES])


# For each form: the folder of an image, and the writer of all labels.
WRITERS: dict[str, tuple[Callable[[Sample], str], Callable[[Dataset, Path], None]]] = {
    "voc": (lambda sample: "JPEGImages", _write_voc),
    "coco": (lambda sample: "images", _write_coco),
    "yolo": (lambda sample: f"images/{_list_of(sample)}", _write_yolo),
}
