"""Pictures of a model's mistakes: true boxes in green, false ones in orange and missed ones in blue."""

import os
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.images import read_amplitude
from sarship.evaluation.evaluate import Evaluation
from sarship.outputs.picture import draw_boxes, write_picture
from sarship.scaling import sea_level, to_grey

GREEN, ORANGE, BLUE = (60, 220, 60), (0, 150, 255), (255, 140, 30)  # as BGR
MOST_PICTURES = 50


def verdicts(evaluation: Evaluation, nth: int) -> tuple[NDArray, NDArray, NDArray]:
    """The true, false and missed boxes of one image, at the threshold and IoU 0.5, in the labels' coordinates."""
    sample, found = evaluation.samples[nth], evaluation.found[nth]
    first = sum(map(len, evaluation.found[:nth]))
    true, false = np.zeros((2, len(found)), bool)
    for matches in evaluation.matching.classes.values():
        here = (matches.image == nth) & (matches.score >= evaluation.threshold)
        true[matches.entry[here & matches.true[0]] - first] = True
        false[matches.entry[here & matches.false[0]] - first] = True
    overlap = boxes.ious(found.xyxy[true][:, None], sample.xyxy) * (found.class_id[true][:, None] == sample.class_id)
    missed = ~sample.ignored
    for row in overlap[np.argsort(-found.score[true], kind="stable")]:
        missed[np.argmax(row * missed)] = False
    return found.xyxy[true], found.xyxy[false], sample.xyxy[missed]


def save_pictures(evaluation: Evaluation, folder: str | os.PathLike[str], most: int = MOST_PICTURES) -> list[Path]:
    """Draw the images with the most false and missed boxes. The files' names sort worst first."""
    judged = [verdicts(evaluation, nth) for nth in range(len(evaluation.samples))]
    order = sorted(range(len(judged)), key=lambda nth: -len(judged[nth][1]) - len(judged[nth][2]))
    paths = []
    for rank, nth in enumerate(order[:most], 1):
        image = evaluation.samples[nth].path
        amplitude = read_amplitude(image)[0]
        picture = cv2.cvtColor(to_grey(amplitude, sea_level(amplitude)), cv2.COLOR_GRAY2BGR)
        for xyxy, colour in zip(judged[nth], (GREEN, ORANGE, BLUE), strict=True):
            draw_boxes(picture, xyxy + evaluation.dataset.offset_px, colour)
        paths.append(Path(folder, f"{rank:03}-{image.stem}.png"))
        write_picture(paths[-1], picture)
    return paths
