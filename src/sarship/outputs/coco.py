"""Ships as COCO results."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.detections import Detections


def coco_results(
    image_id: int | str, file_name: str, xyxy: NDArray, score: NDArray, category_ids: Sequence[int | str]
) -> Iterator[dict[str, Any]]:
    rows = zip(boxes.to_xywh(xyxy).round(2).tolist(), score.round(5).tolist(), category_ids, strict=True)
    for bbox, value, category in rows:
        yield {"image_id": image_id, "file_name": file_name, "category_id": category, "bbox": bbox, "score": value}


def write_coco(ships: Detections, path: Path) -> None:
    """Images and categories are numbered from 1, in the order of the inputs and of the model's classes."""
    rows: dict[str, list[int]] = {scene.name: [] for scene in ships.scenes}
    for row, name in enumerate(ships.scene):
        rows.setdefault(name, []).append(row)
    xyxy, categories = ships.xyxy, [ships.class_names.index(name) + 1 for name in ships["class"]]
    entries = [
        entry
        for number, (name, own) in enumerate(rows.items(), 1)
        for entry in coco_results(number, name, xyxy[own], ships.score[own], [categories[row] for row in own])
    ]
    path.write_text(json.dumps(entries))
