"""YOLO labels: one text file for each image, in fractions of its size."""

from pathlib import Path

import yaml

from sarship.datasets.dataset import Labels
from sarship.datasets.folder import Folder
from sarship.errors import SarshipError
from sarship.files import read_text

MAX_FRACTION = 1.5  # a box may stick out a little; more means that the file is in pixels


def read_yolo(folder: Folder) -> tuple[list[Labels], dict[str, int | str]]:
    """The labels, and the number of each class name. An image without a file has no objects, as in YOLO."""
    paired = [(path, folder.image_for(path.stem, path)) for path in folder.with_suffix(".txt")]
    rows = {path: (image, _rows(path)) for path, image in paired if image}
    if not rows:
        return [], {}
    numbers = sorted({number for _, lines in rows.values() for number, _ in lines})
    names = _class_names(folder) or {number: "ship" if len(numbers) == 1 else str(number) for number in numbers}

    found = []
    for path, (image, lines) in rows.items():
        found.append(Labels(image, path, tags=folder.tags(path), fractions=True))
        for number, xyxy in lines:
            if number not in names:
                raise SarshipError(f"{path} uses class {number}, but the list of names has only {sorted(names)}.")
            found[-1].add(names[number], xyxy)
    labelled = {labels.image for labels in found}
    homes = {image.parent for image in labelled}
    found += [Labels(image, image) for image in folder.images if image.parent in homes and image not in labelled]
    return found, {name: number for number, name in names.items()}


def _rows(path: Path) -> list[tuple[int, list[float]]]:
    rows = []
    for nth, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            number, *values = map(float, words)
            if number < 0 or not number.is_integer():
                raise ValueError
            if len(values) >= 6 and len(values) % 2 == 0:  # a polygon or a rotated box
                xyxy = [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
            else:
                x, y, width, height = values[:4]
                xyxy = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        except ValueError:
            raise SarshipError(
                f"{path}, line {nth}: expected `class x y width height` as numbers with decimal points and spaces "
                f"between them, but found {line.strip()[:60]!r}."
            ) from None
        if max(xyxy) > MAX_FRACTION:
            raise SarshipError(
                f"{path}, line {nth}: YOLO boxes are fractions of the image, but these look like pixels."
            )
        rows.append((int(number), xyxy))
    return rows


def _class_names(folder: Folder) -> dict[int, str]:
    for path in folder.with_suffix(".yaml", ".yml"):
        try:
            document = yaml.safe_load(path.read_bytes())
            if isinstance(document, dict) and (names := document.get("names")):
                listed = (
                    names.items()
                    if isinstance(names, dict)
                    else enumerate([names] if isinstance(names, str) else names)
                )
                return {int(number): str(name) for number, name in listed}
        except (yaml.YAMLError, ValueError, TypeError) as error:
            cause = " ".join(str(error).split())
            raise SarshipError(f"{path} cannot be read as YAML with a list of `names`: {cause}") from None
    for path in folder.files:
        if path.name.lower() == "classes.txt" or path.suffix.lower() == ".names":
            return dict(enumerate(line.strip() for line in read_text(path).splitlines() if line.strip()))
    return {}
