"""The report: one HTML file, which needs no network, to review ships in."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import Any

import cv2
import numpy as np

import sarship
from sarship.detection.detections import Detections, SceneSummary
from sarship.errors import SarshipError
from sarship.files import check_writable, write_bytes
from sarship.scaling import to_grey
from sarship.scenes.chip import Chip, over_sea
from sarship.table import Table

# Chips are stored as plain amplitude, which is what training takes, and the page shows them in decibels.
CHIP_SEA = 10.0
SCRIPTS = ("decisions.js", "exports.js", "overview.js", "review.js")


def check_report(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise SarshipError(f"The report is a web page, so end the name {path} with .html.")
    check_writable(path, overwrite=overwrite)


def save_report(ships: Detections, path: Path, *, overwrite: bool) -> None:
    check_report(path, overwrite=overwrite)
    if any(scene.name not in ships.pictures for scene in ships.scenes):
        raise SarshipError("A report needs the pictures of its scenes. Search them with Detector(pictures=True).")
    rows = Table.join([Table(ships.rejected.schema, ships.columns), ships.rejected])
    units = {scene.name: scene.units for scene in ships.scenes}
    places = zip(rows.scene, rows.col.tolist(), rows.row.tolist(), strict=True)
    content = {
        "version": sarship.__version__,
        "classes": ships.class_names,
        "scenes": [_scene(ships, scene) for scene in ships.scenes],
        "found": rows.plain(),
        "chips": [_chip(ships.pictures[name].chips[col, row], units[name]) for name, col, row in places],
        "unseen": ships.unseen.plain(),
    }
    here = Path(__file__).parent
    script = "\n".join((here / name).read_text("utf-8") for name in SCRIPTS)
    page = Template((here / "page.html").read_text("utf-8")).substitute(
        style=(here / "report.css").read_text("utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        greys=" ".join(f"{grey / 255:.3f}" for grey in to_grey(np.arange(256, dtype=np.float32), CHIP_SEA)),
        content=json.dumps(content, separators=(",", ":")).replace(
            "<", "\\u003c"
        ),  # so that no name can end the element
    )
    write_bytes(path, page.encode())


def _scene(ships: Detections, scene: SceneSummary) -> dict[str, Any]:
    pictures = ships.pictures[scene.name]
    return {
        **vars(scene),
        "status": scene.status,
        "searched_km2": float(ships.searched.area_km2[ships.searched.scene == scene.name].sum()),
        "overview": _base64(pictures.overview),
        "factor": pictures.factor,
        "searched": _base64(pictures.searched),
        "steps_m": pictures.steps_m,
    }


def _chip(chip: Chip, units: str) -> list[Any]:
    grey = cv2.convertScaleAbs(over_sea(chip.codes), alpha=chip.level if units == "display" else CHIP_SEA)
    png = cv2.imencode(".png", grey, [cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_HUFFMAN_ONLY])[1]
    return [chip.window.left, chip.window.top, chip.window.width, chip.window.height, _base64(png.tobytes())]


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
