"""The demo: a simulated scene through the real detector."""

from dataclasses import dataclass
from pathlib import Path

from sarship import boxes
from sarship.detection.detections import Detections
from sarship.detection.detector import Detector
from sarship.outputs.picture import save_picture
from sarship.scenes.inputs import open_scene
from sarship.simulation.scenes import SimulatedScene
from sarship.simulation.sea import Sea

SCENE = SimulatedScene(1024, 2000, ships=30, sea=Sea(swell_db=0.8, slicks_db=5), land_share=0.2, seed=1)


@dataclass(frozen=True)
class Demo:
    ships: Detections
    simulated: int
    found: int  # of the simulated ships
    files: dict[str, Path]


def run_demo(folder: Path) -> Demo:
    """Simulate a georeferenced scene in `folder`, search it, and write the ships and a picture beside it."""
    files = {
        "scene": folder / "simulated.tif",
        "ships": folder / "simulated.geojson",
        "picture": folder / "simulated.png",
    }
    SCENE.write(files["scene"])
    with open_scene(files["scene"]) as scene:
        ships = Detector().detect(scene)
        ships.save(files["ships"], overwrite=True)
        save_picture(scene, ships, files["picture"], overwrite=True)
    found = (boxes.shared_areas(SCENE.xyxy[:, None], ships.xyxy) > 0).any(1)
    return Demo(ships, SCENE.ships, int(found.sum()), files)
