"""A simulated dual-polarisation Sentinel-1 product on the real coastline, with its traffic, ghosts and AIS."""

import math
import warnings
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import rasterio
from numpy.typing import NDArray

from sarship.files import whole_file, write_bytes
from sarship.maritime.ais.matching import along_track_shift
from sarship.maritime.coastline import Coastline
from sarship.maritime.land import land_in
from sarship.maritime.waters import painted
from sarship.scenes.inputs import open_scene
from sarship.scenes.scene import Scene
from sarship.simulation.land import countryside, towns
from sarship.simulation.orbits import PIXEL_M, Overpass
from sarship.simulation.scenes import BAND_ROWS, LAND_DB
from sarship.simulation.sea import Sea
from sarship.simulation.ships import Hull, gain_for
from sarship.simulation.traffic import Traffic

AMPLITUDES = {"VV": 90.0, "VH": 35.0}  # of the sea; in VH it is mostly thermal noise
MANIFEST = '<XFDU><!-- Simulated by sarship. --><software name="Sentinel-1 IPF" version="003.40"/></XFDU>'
LAND_CELL_PX, LAND_PATCH_PX = 4, 1024
OFFSHORE_M, GHOST_DB = 1200.0, -20.0

# A product's TIFFs have no transform.
warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio")


@dataclass(frozen=True)
class Truth:
    traffic: Traffic
    colrow: NDArray  # where each ship is imaged


@dataclass(frozen=True)
class SimulatedProduct:
    centre: tuple[float, float]
    height: int
    width: int
    ships: int
    contrast_db: tuple[float, float] = (16.0, 34.0)
    sea: Sea = field(default_factory=Sea)
    start: datetime = datetime(2024, 6, 21, 17, 10, 30)
    ascending: bool = True
    seed: int = 0

    def write(self, folder: Path, ais: Path, *, pixels: bool = True) -> Truth:
        """Write the product in `folder`, and its AIS as the CSV file `ais`."""
        overpass = Overpass(self.centre, self.height, self.width, self.start, self.ascending)
        write_bytes(folder / "manifest.safe", MANIFEST.encode())
        for each in AMPLITUDES:
            write_bytes(folder / f"annotation/iw-{each.lower()}.xml", overpass.annotation(each).encode())
            for kind in ("calibration", "noise"):
                write_bytes(
                    folder / f"annotation/calibration/{kind}-iw-{each.lower()}.xml", overpass.table(kind, each).encode()
                )
        scene, rng = open_scene(folder), np.random.default_rng(self.seed)
        assert scene.ground
        assert scene.radar
        shape = self.height // LAND_CELL_PX + 1, self.width // LAND_CELL_PX + 1
        land = painted(scene.ground, land_in(Coastline(), scene.ground.boxes(1000)), shape, 0, LAND_CELL_PX)
        afloat = cv2.distanceTransform(np.pad(1 - land[::4, ::4], 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        water = np.argwhere(afloat > OFFSHORE_M / PIXEL_M / LAND_CELL_PX / 4)[:, ::-1] * 4.0 * LAND_CELL_PX
        traffic = Traffic.random(rng, scene.ground.xy_of_pixels(water), self.ships)

        true = scene.ground.pixels(traffic.xy)
        ahead = scene.ground.steps(true)[:, 1]
        shift = along_track_shift(
            traffic.velocity, ahead / np.linalg.norm(ahead, axis=1)[:, None], scene.radar.lag_seconds(true)
        )
        truth = Truth(traffic, scene.ground.pixels(traffic.xy + shift))
        traffic.write_ais(ais, rng, scene.ground, scene.times(true).tolist())
        for each in AMPLITUDES if pixels else ():
            self._write_pixels(folder / f"measurement/iw-{each.lower()}.tiff", each, scene, truth, land)
        return truth

    def _write_pixels(self, path: Path, polarisation: str, scene: Scene, truth: Truth, land: NDArray) -> None:
        assert scene.ground
        assert scene.radar
        rng, patch, steps = (
            np.random.default_rng([self.seed, 1]),
            (LAND_PATCH_PX,) * 2,
            scene.ground.steps(truth.colrow),
        )
        ground = (countryside(rng, patch) + 0.3 * towns(rng, patch)) * np.float32(10 ** (LAND_DB / 10))
        ground = np.tile(np.hstack([ground, ground[:, ::-1]]), self.width // (2 * LAND_PATCH_PX) + 1)[:, : self.width]
        ghost_rows = scene.radar.ghost_m(truth.colrow) / np.linalg.norm(steps[:, 1], axis=1)
        echoes = []
        for nth, (course, length_m) in enumerate(zip(truth.traffic.course_rad, truth.traffic.length_m, strict=True)):
            cols, rows = np.array([math.sin(course), math.cos(course)]) @ np.linalg.inv(steps[nth])
            contrast_db, length_px = rng.uniform(*self.contrast_db), length_m / PIXEL_M
            hull = Hull.random(rng, length_px, min(contrast_db, 22))
            hull = replace(hull, width_px=length_px / 6 + 1, axis_deg=math.degrees(math.atan2(cols, -rows)))
            echo, gain = hull.echo(rng), gain_for(contrast_db, 1)
            echoes.append((echo, truth.colrow[nth], gain))
            echoes += [
                (echo, truth.colrow[nth] + [0, way * ghost_rows[nth]], gain * 10 ** (GHOST_DB / 10)) for way in (1, -1)
            ]

        sea = self.sea if polarisation == "VV" else Sea(texture_shape=200)
        with (
            whole_file(path) as draft,
            rasterio.open(draft, "w", "GTiff", self.width, self.height, 1, dtype="uint16") as raster,
        ):
            for top in range(0, self.height, BAND_ROWS):
                rng, shape = (
                    np.random.default_rng([self.seed, 2, top, ord(polarisation[1])]),
                    (min(BAND_ROWS, self.height - top), self.width),
                )
                ashore = cv2.resize(
                    land[top // LAND_CELL_PX :][: BAND_ROWS // LAND_CELL_PX] * np.uint8(255),
                    None,
                    fx=LAND_CELL_PX,
                    fy=LAND_CELL_PX,
                )
                rows = ground[:: -1 if top // BAND_ROWS % 2 else 1][: shape[0]]
                power = np.where(ashore[: shape[0], : shape[1]] > 127, rows, sea.backscatter(rng, shape)) * sea.speckle(
                    rng, shape
                )
                for echo, (col, row), gain in echoes:
                    echo.add_to(power, (col, row - top), gain)
                numbers = np.clip(np.sqrt(power) * AMPLITUDES[polarisation] + 0.5, 1, 65535).astype(np.uint16)
                raster.write(numbers, 1, window=((top, top + shape[0]), (0, self.width)))
