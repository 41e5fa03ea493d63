"""How many of the ships that --dense finds are lost to the screen.

    python benchmarks/screen.py DATA

A single tile is never screened, so small real images are first joined into large ones, at a common sea level.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import sarship
from sarship import boxes
from sarship.datasets.images import read_amplitude
from sarship.datasets.loading import open_dataset
from sarship.scaling import sea_level
from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import REFERENCE_SEA, ROUGH_SEA


def on_open_water(paths: list[Path], side: int, across: int) -> Iterator[NDArray]:
    """Scenes of `across` x `across` images, each in a square of `side` that is otherwise simulated sea."""
    for first in range(0, len(paths), across**2):
        scene = np.sqrt(REFERENCE_SEA.power(np.random.default_rng(first), (side * across,) * 2))
        for nth, path in enumerate(paths[first : first + across**2]):
            image = read_amplitude(path)[-1][:side, :side]
            top, left = nth // across * side, nth % across * side
            scene[top : top + image.shape[0], left : left + image.shape[1]] = image / sea_level(image)
        yield np.maximum(scene, 1e-3)


def main(data: Path) -> None:
    def listed(name: str, split: str) -> list[Path]:
        return [sample.path for sample in open_dataset(data / name).split(split)]

    cases = {
        "SSDD test": on_open_water(listed("ssdd", "test"), 700, 4),
        "HRSID test": on_open_water(listed("hrsid-part", "test"), 800, 4),
        "OpenSARShip": on_open_water(sorted((data / "opensarship/amplitude").iterdir()), 300, 15),
        "trieste.jpg": [data / "images/trieste.jpg"],
    }
    for name, sea in {"reference": REFERENCE_SEA, "rough": ROUGH_SEA}.items():
        for low, high in ((12, 30), (10, 14)):
            scene = SimulatedScene(6000, 6000, 300, (low, high), sea, seed=7)
            cases[f"simulated {name} sea, {low}-{high} dB"] = (each.pixels() for each in [scene])

    screened, dense = sarship.Detector(), sarship.Detector(dense=True)
    print("| | found by --dense | lost | share of pixels examined |\n|" + " --- |" * 4)
    for name, scenes in cases.items():
        found = lost = examined = searched = 0
        for scene in scenes:
            units = None if isinstance(scene, Path) else "amplitude"
            every, some = dense.detect(scene, units=units), screened.detect(scene, units=units)
            found += len(every)
            lost += (~(boxes.shared_areas(every.xyxy[:, None], some.xyxy) > 0).any(1)).sum()
            examined, searched = examined + some.scenes[0].examined_px, searched + every.scenes[0].examined_px
        print(f"| {name} | {found} | {lost} | {examined / searched:.0%} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
