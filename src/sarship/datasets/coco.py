"""COCO labels: one JSON file for each list of images."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sarship.datasets.dataset import Labels, tags_in
from sarship.datasets.folder import Folder
from sarship.errors import SarshipError
from sarship.files import read_bytes


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise SarshipError(f"{path} is not valid JSON ({error}). Mend or remove it.") from None
    except OSError as error:
        raise SarshipError(f"Cannot read {path}: {error.strerror}.") from None


def id_text(value: object) -> str:
    """One spelling for the id 7, "7" and 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def read_coco(folder: Folder) -> tuple[list[Labels], dict[str, int | str]]:
    """The labels, and the category id of each class name."""
    found: list[Labels] = []
    categories: dict[str, int | str] = {}
    for path in folder.with_suffix(".json"):
        document = read_json(path)
        if not isinstance(document, dict) or "images" not in document:
            continue
        try:
            found += _labels(document, path, folder, categories)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
            raise SarshipError(f"{path} is not a valid COCO file: {fault}.") from None
    return found, categories


def _labels(document: dict[str, Any], path: Path, folder: Folder, categories: dict[str, int | str]) -> list[Labels]:
    names = {
        id_text(category["id"]): str(category["name"] or "").strip() or id_text(category["id"])
        for category in document.get("categories") or ()
    }
    for category in document.get("categories") or ():
        categories.setdefault(names[id_text(category["id"])], category["id"])
    # A file of train and test together, as HRSID has, says nothing of where an image belongs.
    tags = folder.tags(path) | tags_in(path.stem)
    tags = tags - {"train", "test"} if {"train", "test"} <= tags else tags

    by_id: dict[str, Labels | None] = {}
    for entry in document["images"]:
        if id_text(entry["id"]) in by_id:
            raise ValueError(f"two images have the id {entry['id']}")
        image = folder.image_for(entry["file_name"], path)
        if image is None:
            folder.repair(path, f"{entry['file_name']} left out, since there is no such image")
        size = float(entry.get("width") or 0), float(entry.get("height") or 0)
        by_id[id_text(entry["id"])] = (
            Labels(image, path, tags=set(tags), stated_size=size, image_id=entry["id"]) if image else None
        )
    for note in document.get("annotations") or ():
        if id_text(note["image_id"]) not in by_id:
            folder.repair(path, f"a box left out, since no image has the id {note['image_id']}")
        elif labels := by_id[id_text(note["image_id"])]:
            x, y, width, height = np.array(
                note["bbox"], float
            ).tolist()  # null becomes NaN, and is refused by its image
            category = id_text(note["category_id"])
            # Writers disagree on whether one class is numbered 0 or 1, even within a file.
            name = names.get(category) or (next(iter(names.values())) if len(names) == 1 else category)
            categories.setdefault(name, note["category_id"])
            labels.add(name, [x, y, x + width, y + height], ignored=bool(int(note.get("iscrowd") or 0)))
    return [labels for labels in by_id.values() if labels]
