"""Opening a labelled folder: finding its form, checking its boxes and sorting its images into lists."""

import logging
import os
import re
import zipfile
import zlib
from pathlib import Path

import imagesize
import numpy as np

from sarship import boxes
from sarship.datasets.coco import read_coco
from sarship.datasets.dataset import CONVERTED, LISTS, Dataset, Labels, Sample, name_key, tags_in
from sarship.datasets.folder import Folder
from sarship.datasets.voc import read_voc
from sarship.datasets.yolo import read_yolo
from sarship.errors import SarshipError
from sarship.files import passing_folder, read_text

SSDD_OFFSET_PX = 0.5  # its corners are inclusive pixel indices, so each hull lies this far right of and below its box
SSDD_NESTING = ("BBox_SSDD/voc_style", "*/BBox_SSDD/voc_style", "voc_style")  # beside copies in other forms
LS_SSDD_FIRST_TEST_SCENE = 11  # its tiles are named SCENE_ROW_COL, and some copies lack the lists
SHOWN_REPAIRS = 10
MAX_ZIP_BYTES = 4 << 30

logger = logging.getLogger("sarship")


def open_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Read a folder, or a zip, of images with VOC, COCO or YOLO labels."""
    root = Path(path)
    if root.is_file() and root.suffix.lower() == ".zip":
        root = _unpacked(root)
    if not root.is_dir():
        raise SarshipError(f"{root} is not a folder. Give the folder that holds the images and their labels.")
    folder = Folder(next((nested for pattern in SSDD_NESTING for nested in root.glob(pattern)), root))
    if not folder.images:
        raise SarshipError(f"{root} holds no images. Give the folder that holds both the images and their labels.")

    categories: dict[str, int | str] = {}
    layout, labels = "VOC", read_voc(folder)
    if not labels:
        layout, (labels, categories) = "COCO", read_coco(folder)
    if not labels:
        layout, (labels, categories) = "YOLO", read_yolo(folder)
    if not labels:
        raise SarshipError(
            f"{root} has no VOC (.xml), COCO (.json) or YOLO (.txt) labels that match its images' names."
        )

    labels = _sorted_into_lists(_one_for_each_image(labels), folder)
    spelled = _class_spellings(labels, categories)
    class_names = list(dict.fromkeys(spelled.values()))
    class_ids = {name: class_names.index(first) for name, first in spelled.items()}
    samples = [_sample(each, nth, class_ids, folder) for nth, each in enumerate(labels, 1)]
    for repair in folder.repairs[:SHOWN_REPAIRS]:
        logger.warning("Repaired %s", repair)
    if len(folder.repairs) > SHOWN_REPAIRS:
        logger.warning(
            "... and %d more repairs. `sarship data check` lists them all.", len(folder.repairs) - SHOWN_REPAIRS
        )
    return Dataset(
        name=root.resolve().name,
        layout=layout,
        class_names=class_names,
        category_ids=[categories.get(name, nth) for nth, name in enumerate(class_names, 1)],
        samples=samples,
        offset_px=SSDD_OFFSET_PX if _is_ssdd(root, samples) else 0.0,
        repairs=folder.repairs,
    )


def _unpacked(path: Path) -> Path:
    """For as long as this process lives."""
    folder = passing_folder() / path.stem
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(each.file_size for each in archive.infolist())
            if size > MAX_ZIP_BYTES:
                raise SarshipError(f"{path} holds {size >> 30} GB. Unpack it yourself, and give the folder.")
            folder.mkdir()
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise SarshipError(f"{path} is truncated or damaged ({error}).") from error
    return folder


def _one_for_each_image(labels: list[Labels]) -> list[Labels]:
    """Join what several files say of one image, or of its copies in other folders. Lists add up; boxes do not."""
    first: dict[tuple[str, int], list[Labels]] = {}
    for each in sorted(labels, key=lambda each: (not each.xyxy, not each.tags & set(LISTS))):
        alike = first.setdefault((each.image.stem, each.image.stat().st_size), [])
        same = (a for a in alike if a.image == each.image or a.image.read_bytes() == each.image.read_bytes())
        if known := next(same, None):
            known.tags |= each.tags
        else:
            alike.append(each)
    return sorted((each for alike in first.values() for each in alike), key=lambda each: each.image)


def _sorted_into_lists(labels: list[Labels], folder: Folder) -> list[Labels]:
    """Tag images by list files such as `test_inshore.txt`, or else by the folders they lie in."""
    sources = {each.source for each in labels}
    listed: dict[str, set[str]] = {}
    by_image = {each.image: each for each in labels}
    by_stem = {each.image.stem: each for each in labels}
    for path in folder.with_suffix(".txt"):
        if path in sources or not (tags := tags_in(path.stem)):
            continue
        # VOC's lists for one class put 1, 0 or -1 after each name.
        for line in filter(None, (line.strip() for line in read_text(path).splitlines())):
            image = folder.image_for(line, path) or folder.image_for(re.sub(r"\s+(-?1|0)$", "", line), path)
            if image is None:
                folder.repair(path, f"{line} left out, since there is no such image")
                continue
            if image not in by_image and image.stem not in by_stem:
                folder.repair(image, "taken as empty, since it is listed but has no label file")
                by_image[image] = Labels(image, image)
            listed.setdefault(str((by_image.get(image) or by_stem[image.stem]).image), set()).update(tags)
    ls_ssdd = all(re.fullmatch(r"[01]\d_\d\d?_\d\d?", image.stem) for image in by_image)
    for each in by_image.values():
        tags = listed.get(str(each.image), set())
        if not tags & set(LISTS):
            tags |= each.tags if each.tags & set(LISTS) else each.tags | folder.tags(each.image)
        if not tags & set(LISTS) and ls_ssdd:
            tags.add("test" if int(each.image.stem[:2]) >= LS_SSDD_FIRST_TEST_SCENE else "train")
        each.tags = tags - {"train"} if "val" in tags else tags
    for image in folder.images:
        if image not in by_image and image.stem not in by_stem:
            folder.repair(image, "left out, since no label file speaks of it")
    return list(by_image.values())


def _class_spellings(labels: list[Labels], categories: dict[str, int | str]) -> dict[str, str]:
    """The class that each name in use stands for. `Ship` and `ship` are one; a class with no box is none."""
    used = {name for each in labels for name in each.names}
    first: dict[str, str] = {}
    names = [name for name in categories if name in used] or sorted(
        used, key=lambda name: (name.lower(), name.swapcase())
    )
    return {name: first.setdefault(name_key(name), name) for name in names or list(categories)[:1] or ["ship"]}


def _sample(labels: Labels, number: int, class_ids: dict[str, int], folder: Folder) -> Sample:
    try:
        width, height = imagesize.get(labels.image, exif_rotation=False)
    except ValueError:
        width = height = -1
    if min(width, height) < 1:
        raise SarshipError(f"{labels.image} is not an image, or is damaged. Replace or remove it.")
    if labels.stated_size not in (None, (width, height)):
        stated = " x ".join(f"{side:g}" for side in labels.stated_size or ())
        folder.repair(labels.source, f"size {stated} replaced by that of {labels.image.name}, {width} x {height}")

    given = np.array(labels.xyxy, float).reshape(-1, 4) * ([width, height] * 2 if labels.fractions else 1)
    if not np.isfinite(given).all():
        raise SarshipError(f"{labels.source} has a box of {labels.image.name} whose corners are not all numbers.")
    xyxy = boxes.clipped(np.sort(given.reshape(-1, 2, 2), 1).reshape(-1, 4), width, height)
    keep = boxes.areas(xyxy) > 0
    if mended := int((keep & (np.abs(xyxy - given) > 0.01).any(1)).sum()):
        folder.repair(labels.source, f"{mended} of {labels.image.name}'s boxes turned round or cut to the image")
    if not keep.all():
        folder.repair(labels.source, f"{(~keep).sum()} of {labels.image.name}'s boxes left out: no area in the image")
    stem = labels.image.stem
    return Sample(
        path=labels.image,
        image_id=labels.image_id if labels.image_id is not None else int(stem) if stem.isdecimal() else number,
        width=width,
        height=height,
        xyxy=xyxy[keep],
        class_id=np.array([class_ids[name] for name in labels.names], int)[keep],
        ignored=np.array(labels.ignored, bool)[keep],
        tags=frozenset(labels.tags),
    )


def _is_ssdd(root: Path, samples: list[Sample]) -> bool:
    """By its images, 000001.jpg to 001160.jpg, and its name or its rule that test images end in 1 or 9."""
    if (root / CONVERTED).exists() or not all(
        re.fullmatch(r"00[01]\d{3}\.jpg", sample.path.name) for sample in samples
    ):
        return False
    test = [sample.path.stem[-1] for sample in samples if "test" in sample.tags]
    return "ssdd" in str(root.resolve()).lower() or (len(test) == 232 and set(test) == {"1", "9"})
