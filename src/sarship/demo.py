"""The demo: a simulated Sentinel-1 product and simulated AIS, through the real detector."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sarship.detection.detections import Detections
from sarship.detection.detector import Detector
from sarship.outputs.picture import save_picture
from sarship.scenes.inputs import open_scene
from sarship.simulation.products import SimulatedProduct
from sarship.simulation.sea import Sea

PRODUCT = SimulatedProduct((10.66, 57.73), 2048, 2600, ships=40, sea=Sea(swell_db=0.8), seed=1)  # off Skagen
NEAR_PX = 15


@dataclass(frozen=True)
class Demo:
    ships: Detections
    simulated: int
    found: int  # of the simulated ships
    silent: int
    called_dark: int  # of the silent ones
    files: list[Path]


def run_demo(folder: Path) -> Demo:
    """Simulate a product and its AIS in `folder`, search it, and write the ships, a report and a picture beside it."""
    product, ais = folder / "simulated.SAFE", folder / "simulated-ais.csv"
    report, picture = folder / "simulated.html", folder / "simulated.png"
    truth = PRODUCT.write(product, ais)
    with open_scene(product) as scene:
        ships = Detector(ais=ais, pictures=True).detect(scene)
        tables = ships.save(folder / "simulated.geojson", overwrite=True)
        ships.report(report, overwrite=True)
        save_picture(scene, ships, picture, overwrite=True)
    near = np.linalg.norm(truth.colrow[:, None] - np.column_stack([ships.col, ships.row]), axis=2) < NEAR_PX
    silent = truth.traffic.silent
    dark = (near & (ships.ais_status == "dark"))[silent].any(1)
    files = [product, ais, *tables, picture, report]
    return Demo(ships, len(near), int(near.any(1).sum()), int(silent.sum()), int(dark.sum()), files)
