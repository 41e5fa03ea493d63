"""A picture of a scene with its ships boxed."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.detections import Detections
from sarship.errors import SarshipError
from sarship.files import check_apart, check_writable, write_bytes
from sarship.scaling import block_means, sea_level, to_grey
from sarship.scenes.scene import Scene
from sarship.scenes.window import Window

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
LARGEST_SIDE_PX = 4000
SMALLEST_SIDE_PX = 600
READ_PX = 8 << 20  # at a time
MARK_BGR = (0, 215, 255)
LABELLED_SHIPS = 200  # past this, numbers would hide the scene


def check_picture(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise SarshipError(f"Cannot tell a picture format from the name {path}. End it with .png or .jpg.")
    check_writable(path, overwrite=overwrite)


def picture_paths(path: Path, inputs: Mapping[str, object], *, overwrite: bool) -> dict[str, Path]:
    """Where each input's picture goes: to `path` if there is one input, and else to `STEM.NAME.png` beside it."""
    paths = {
        name: path.with_stem(f"{path.stem}.{name.replace('/', '.')}") if len(inputs) > 1 else path for name in inputs
    }
    check_apart(paths.values(), inputs.values())
    for each in paths.values():
        check_picture(each, overwrite=overwrite)
    return paths


def overview(scene: Scene, largest_px: int = LARGEST_SIDE_PX) -> tuple[NDArray, int]:
    """The first polarisation in grey, and the whole factor by which it is shrunk."""
    factor = min(math.ceil(max(scene.height, scene.width) / largest_px), scene.height, scene.width)
    rows, last = factor * max(READ_PX // (scene.width * factor), 1), scene.height // factor * factor
    strips = []
    for top in range(0, last, rows):
        strips.append(block_means(scene.read(Window(top, 0, min(rows, last - top), scene.width))[0], factor))
    small = np.concatenate(strips)
    return to_grey(small, sea_level(small)), factor


def draw_boxes(picture: NDArray, xyxy: NDArray, bgr: tuple[int, int, int], labels: list[str] | None = None) -> None:
    """Outline boxes a little outside themselves, so that small ships stay in sight."""
    half = np.maximum(boxes.sizes(xyxy) / 2 + 2, 5)
    corners = np.rint(np.hstack([boxes.centres(xyxy) - half, boxes.centres(xyxy) + half])).astype(int).tolist()
    for nth, (left, top, right, bottom) in enumerate(corners):
        cv2.rectangle(picture, (left, top), (right, bottom), bgr, 1 + max(picture.shape) // 2500)
        if labels:
            where = (max(left, 0), top - 4 if top > 16 else bottom + 14)
            cv2.putText(picture, labels[nth], where, cv2.FONT_HERSHEY_SIMPLEX, 0.45, bgr, 1, cv2.LINE_AA)


def write_picture(path: Path, picture: NDArray) -> None:
    write_bytes(path, cv2.imencode(path.suffix.lower(), picture)[1].tobytes())


def save_picture(scene: Scene, ships: Detections, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a PNG or JPEG of at most 4000 px a side, with each ship's box and id."""
    check_picture(Path(path), overwrite=overwrite)
    grey, factor = overview(scene)
    zoom = max(SMALLEST_SIDE_PX // max(grey.shape), 1)
    picture = cv2.cvtColor(grey.repeat(zoom, 0).repeat(zoom, 1), cv2.COLOR_GRAY2BGR)
    labels = [str(number) for number in ships.id] if len(ships) <= LABELLED_SHIPS else None
    draw_boxes(picture, ships.xyxy * zoom / factor, MARK_BGR, labels)
    write_picture(Path(path), picture)
