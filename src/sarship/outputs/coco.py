"""Ships as COCO results."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
from sarship.detection.detections import CORNERS, Detections
from sarship.table import Table


def coco_results(
    image_id: int | str, file_name: str, xyxy: NDArray, score: NDArray, category_ids: Sequence[int | str]
) -> Iterator[dict[str, Any]]:
    rows = zip(boxes.to_xywh(xyxy).round(2).tolist(), score.round(5).tolist(), category_ids, strict=True)
    for bbox, value, category in rows:
        yield {"image_id": image_id, "file_name": file_name, "category_id": category, "bbox": bbox, "score": value}


def write_coco(table: Table, ships: Detections, path: Path) -> None:
    """Images and categories are numbered from 1, in the order of the inputs and of the model's classes in `ships`."""
    rows: dict[str, list[int]] = {scene.name: [] for scene in ships.scenes}
    for row, name in enumerate(table.scene):
        rows.setdefault(name, []).append(row)
    xyxy = np.column_stack([table[name] for name in CORNERS])
    categories = [ships.class_names.index(name) + 1 for name in table["class"]]
    entries = []
    for number, (name, own) in enumerate(rows.items(), 1):
        results = coco_results(number, name, xyxy[own], table.score[own], [categories[row] for row in own])
        for row, entry in zip(own, results, strict=True):
            entries.append(entry | ({"reason": table.reason[row]} if "reason" in table.schema else {}))
    path.write_text(json.dumps(entries))
