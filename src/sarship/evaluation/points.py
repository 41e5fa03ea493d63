"""Scoring ships as points, by the rules of the xView3 challenge."""

import os
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from sarship.detection.detections import Detections
from sarship.errors import SarshipError
from sarship.pairing import best_pairing, near_pairs
from sarship.sheets import read_sheet

GATE_M, SHORE_KM, LONGEST_M = 200.0, 2.0, 500.0
REQUIRED = {
    "scene": ("sceneid", "scene"),
    "row": ("detectscenerow", "row"),
    "col": ("detectscenecolumn", "col", "column"),
}
OPTIONAL = {
    "length_m": ("vessellengthm", "lengthm"),
    "shore_km": ("distancefromshorekm", "shorekm"),
    "confidence": ("confidence",),
}

Points = dict[str, NDArray]


def score_points(
    ships: Detections | str | os.PathLike[str], labels: str | os.PathLike[str], *, pixel_size_m: float = 10.0
) -> dict[str, float | int | None]:
    """Detection F1, shore F1 and length accuracy of `ships`, or a CSV of them, against a CSV of `labels`.

    The scenes scored are those that were searched: all of a `Detections`, or those that a CSV has a row for.
    """
    if not 0 < pixel_size_m < np.inf:
        raise SarshipError(f"The pixel size must be a positive number of metres, not {pixel_size_m}.")
    truth = _read(Path(labels))
    found = (
        _read(Path(ships))
        if not isinstance(ships, Detections)
        else {n: ships[n] for n in (*REQUIRED, "length_m", "shore_km")}
    )
    searched = {scene.name for scene in ships.scenes} if isinstance(ships, Detections) else set(found["scene"])
    labelled = set(truth["scene"])
    names = {name: next((each for each in _spellings(name) if each in labelled), None) for name in searched}
    scenes = {name: nth for nth, name in enumerate(sorted(set(filter(None, names.values()))))}
    if not scenes:
        raise SarshipError(
            f"{labels} has labels for none of the scenes searched, such as {min(searched, default='none')!r}."
        )
    found = _placed(found, np.array([scenes.get(names[name] or "", -1) for name in found["scene"]], int), pixel_size_m)
    truth = _placed(truth, np.array([scenes.get(name, -1) for name in truth["scene"]], int), pixel_size_m)

    # What the labellers were unsure of counts neither for nor against.
    unsure = np.array([word.upper() == "LOW" for word in truth["confidence"]], bool)
    ship, label = pair_points(found["xyz"], truth["xyz"])
    found, truth = _rows(found, ~np.isin(np.arange(len(found["xyz"])), ship[unsure[label]])), _rows(truth, ~unsure)

    ship, label = pair_points(found["xyz"], truth["xyz"])
    true_m, seen_m = (
        truth["length_m"][label].clip(max=LONGEST_M),
        np.nan_to_num(found["length_m"][ship]).clip(max=LONGEST_M),
    )
    errors = np.abs(seen_m - true_m)[true_m > 0] / true_m[true_m > 0]
    near = found["xyz"][found["shore_km"] <= SHORE_KM + GATE_M / 1000], truth["xyz"][truth["shore_km"] <= SHORE_KM]
    can_tell = len(near[1]) and not (len(found["xyz"]) and np.isnan(found["shore_km"]).all())
    return {
        "scenes": len(scenes),
        "labelled_scenes_left_out": len(labelled) - len(scenes),
        "labels": len(truth["xyz"]),
        "ships": len(found["xyz"]),
        "precision": _share(len(ship), len(found["xyz"])),
        "recall": _share(len(ship), len(truth["xyz"])),
        "f1": _share(2 * len(ship), len(found["xyz"]) + len(truth["xyz"])),
        "shore_f1": _share(2 * len(pair_points(*near)[0]), len(near[0]) + len(near[1])) if can_tell else None,
        "length_accuracy": 1 - min(float(errors.mean()), 1) if len(errors) else None,
    }


def pair_points(found_m: NDArray, true_m: NDArray) -> tuple[NDArray, NDArray]:
    """The indices of the most pairs within the gate that can be made one to one, and of those the nearest."""
    ship, label = near_pairs(found_m, true_m, GATE_M)
    chosen = best_pairing(ship, label, 1e3 * GATE_M - np.linalg.norm(found_m[ship] - true_m[label], axis=1))
    return ship[chosen], label[chosen]


def _read(path: Path) -> Points:
    sheet = read_sheet(path, REQUIRED, OPTIONAL)
    points = {name: sheet.numbers(name, whole=True) for name in ("col", "row")}
    points |= {name: sheet.numbers(name, optional=True) for name in ("length_m", "shore_km")}
    return points | {name: sheet.texts(name) for name in ("scene", "confidence")}


def _spellings(scene: str) -> list[str]:
    path = PurePosixPath(scene)
    return [scene, path.name, path.stem, path.parent.name]


def _placed(points: Points, scene: NDArray, pixel_size_m: float) -> Points:
    """With each scene in a plane of its own, so that all are paired at once."""
    xyz = np.column_stack([points["col"] * pixel_size_m, points["row"] * pixel_size_m, scene * 2 * GATE_M])
    return _rows(points | {"xyz": xyz}, scene >= 0)


def _rows(points: Points, which: NDArray) -> Points:
    return {name: column[which] for name, column in points.items()}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
