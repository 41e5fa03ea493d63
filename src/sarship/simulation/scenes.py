"""Whole simulated scenes of any size, made a band of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.files import whole_file
from sarship.simulation.fields import log_uniform
from sarship.simulation.land import coast, countryside, towns
from sarship.simulation.sea import Sea
from sarship.simulation.ships import Echo, Hull, gain_for

BAND_ROWS = 1024
SEA_AMPLITUDE = 60.0  # as in a Sentinel-1 GRD
BERTH_PX = 80  # ships lie in separate squares of this side
LAND_DB = 8.0
UTM_ORIGIN = ("EPSG:32625", 380_000.0, 5_400_000.0)  # the middle of the North Atlantic


@dataclass(frozen=True)
class SimulatedScene:
    """uint16 amplitude at 10 m, with ships 80-330 m long of the given range of contrast."""

    height: int
    width: int
    ships: int
    contrast_db: tuple[float, float] = (12.0, 30.0)
    sea: Sea = field(default_factory=Sea)
    land_share: float = 0.0
    seed: int = 0

    @property
    def xyxy(self) -> NDArray:
        """The true boxes."""
        nowhere = np.zeros((0, 0), np.float32)
        return np.array([echo.add_to(nowhere, (col, row), 0) for echo, col, row, _ in self._fleet]).reshape(-1, 4)

    @property
    def contrasts_db(self) -> NDArray:
        return np.array([contrast for *_, contrast in self._fleet])

    def bands(self) -> Iterator[tuple[int, NDArray]]:
        """The first row and the pixels of each band."""
        for top in range(0, self.height, BAND_ROWS):
            rng = np.random.default_rng([self.seed, 1, top])
            shape = (min(BAND_ROWS, self.height - top), self.width)
            power = self.sea.backscatter(rng, shape)
            speckle = self.sea.speckle(rng, shape)
            median = float(np.median((power * speckle)[::4, ::4]))
            if self.land_share:
                land, ground = (layer[top : top + BAND_ROWS] for layer in self._land)
                power = np.where(land, ground, power)
            power *= speckle
            for echo, col, row, contrast_db in self._fleet:
                echo.add_to(power, (col, row - top), gain_for(contrast_db, median))
            yield top, np.clip(np.sqrt(power) * SEA_AMPLITUDE + 0.5, 1, 65535).astype(np.uint16)

    def pixels(self) -> NDArray:
        return np.concatenate([band for _, band in self.bands()])

    def write(self, path: Path) -> None:
        """Save as a GeoTIFF in strips."""
        import rasterio

        crs, west, north = UTM_ORIGIN
        place = {"crs": crs, "transform": rasterio.Affine(10, 0, west, 0, -10, north)}
        with (
            whole_file(path) as draft,
            rasterio.open(draft, "w", "GTiff", self.width, self.height, 1, dtype="uint16", **place) as raster,
        ):
            raster.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated by sarship")
            for top, band in self.bands():
                raster.write(band, 1, window=((top, top + len(band)), (0, self.width)))

    @cached_property
    def _land(self) -> tuple[NDArray, NDArray]:
        rng, shape = np.random.default_rng([self.seed, 2]), (self.height, self.width)
        small = coast(rng, (self.height // 4 + 1, self.width // 4 + 1), self.land_share).astype(np.float32)
        land = cv2.resize(cv2.GaussianBlur(small, (0, 0), 0.8), shape[::-1]) > 0.5
        return land, (countryside(rng, shape) + towns(rng, shape)) * np.float32(10 ** (LAND_DB / 10))

    @cached_property
    def _fleet(self) -> list[tuple[Echo, int, int, float]]:
        rng = np.random.default_rng([self.seed, 0])
        free: NDArray = np.ones((self.height // BERTH_PX, self.width // BERTH_PX), bool)
        if self.land_share:
            berths = self._land[0][: free.shape[0] * BERTH_PX, : free.shape[1] * BERTH_PX]
            free &= ~berths.reshape(free.shape[0], BERTH_PX, -1, BERTH_PX).any((1, 3))
        fleet = []
        for berth in rng.choice(np.argwhere(free), self.ships, replace=False):
            row, col = (BERTH_PX * (berth + rng.uniform(0.3, 0.7, 2))).astype(int).tolist()
            contrast_db = rng.uniform(*self.contrast_db)
            fleet.append((Hull.random(rng, log_uniform(rng, 8, 33), contrast_db).echo(rng), col, row, contrast_db))
        return fleet
