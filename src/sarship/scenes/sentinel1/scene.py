"""A Sentinel-1 GRD product as a `Scene`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.scenes.raster import open_raster, read_window
from sarship.scenes.scene import Bands, Scene
from sarship.scenes.sentinel1 import radiometry
from sarship.scenes.sentinel1.annotation import number, text
from sarship.scenes.sentinel1.product import Product
from sarship.scenes.sentinel1.radar import Sentinel1Radar
from sarship.scenes.sentinel1.range_doppler import IMAGE, RangeDoppler
from sarship.scenes.window import Window

CLEAN_BORDERS_FROM = 2.9  # earlier processors leave faint junk in the margin,
JUNK_DN, JUNK_REACH_PX = 30, 2000  # under this value and within this distance of the edge


class Sentinel1Scene(Scene):
    """Ships are sought in the product's own numbers. The gain is all but level over a tile, where only ratios count,
    and the thermal noise is best left in: it is the floor that a ship in VH must stand over. `sigma0` calibrates.
    """

    def __init__(self, path: Path, name: str | None = None, **stated: Any) -> None:
        self.product = product = Product(path)
        self._sources = {each: source for each in product.polarisations if (source := product.measurement(each))}
        annotation = product.xml("product", product.polarisations[0])
        assert annotation is not None
        try:
            self._geometry, self.radar = RangeDoppler(annotation), Sentinel1Radar(annotation)
            shape = int(number(annotation, IMAGE + "numberOfLines")), int(number(annotation, IMAGE + "numberOfSamples"))
            self._facts = {
                "mission": text(annotation, "adsHeader/missionId"),
                "mode": text(annotation, "adsHeader/mode"),
                "pass": text(annotation, "generalAnnotation/productInformation/pass").lower(),
                "processor": product.processor,
            }
        except (ValueError, TypeError, IndexError) as error:
            raise SarshipError(f"{product.path} has a damaged annotation ({error}). Download it again.") from error
        bands = Bands(tuple(self._sources or product.polarisations))
        stated |= {"units": stated.get("units") or "amplitude", "time": self._geometry.start.item()}
        super().__init__(
            name or product.path.name, shape, np.dtype(np.uint16), bands, geolocation=self._geometry, **stated
        )
        if absent := [each for each in product.listed_polarisations if each not in self._sources]:
            self.notes.append(f"the product has no pixels for {' or '.join(absent)}")
        if jammed := [each for each in self._sources if product.had_interference(each)]:
            self.notes.append(f"the processor noted radio interference in {' and '.join(jammed)}")

    def read_stored(self, window: Window) -> NDArray:
        # Side by side, since a zipped product takes as long as it takes to inflate.
        stored = np.empty((len(self._rasters), 1, window.height, window.width), np.uint16)
        first, *others = (
            partial(read_window, each, [1], window, self.product.path, out=part)
            for each, part in zip(self._rasters, stored, strict=True)
        )
        with ThreadPoolExecutor() as pool:
            waiting = [pool.submit(read) for read in others]
            first()
        for each in waiting:
            each.result()
        return stored[:, 0]

    def amplitude(self, stored: NDArray, window: Window) -> NDArray:
        amplitude = super().amplitude(stored, window)
        if (self.product.processor or CLEAN_BORDERS_FROM) >= CLEAN_BORDERS_FROM:
            return amplitude
        # Calm sea is as dark as the junk, so only unbroken runs that come in from the edge's side are removed.
        gaps = window.top, self.height - window.bottom, window.left, self.width - window.right
        for gap, axis, step in zip(gaps, (1, 1, 2, 2), (1, -1, 1, -1), strict=True):
            if gap < JUNK_REACH_PX:
                inwards = (slice(None),) * axis + (slice(None, None, step),)
                amplitude = amplitude * ~np.logical_and.accumulate(stored[inwards] < JUNK_DN, axis)[inwards]
        return amplitude

    def sigma0(self, window: Window, *, denoise: bool = True) -> NDArray:
        """Calibrated power (polarisations, rows, cols), with NaN for no data. Denoised values can be negative."""
        power = np.square(self.read(window), dtype=np.float32)
        power[power == 0] = np.nan
        for plane, polarisation in zip(power, self.polarisations, strict=True):
            calibration, noise = (self.product.xml(kind, polarisation) for kind in ("calibration", "noise"))
            if calibration is None or (denoise and noise is None):
                raise SarshipError(f"{self.product.path} lacks the calibration or noise file of {polarisation}.")
            plane -= radiometry.noise_power(noise, window) if denoise and noise is not None else 0
            plane /= np.square(radiometry.gain(calibration, window))
        return power

    def times(self, colrow: NDArray) -> NDArray:
        return self._geometry.times(colrow)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._facts

    @cached_property
    def _rasters(self) -> list[Any]:
        """Opened on first use, so that `info` needs no pixels."""
        if not self._sources:
            raise SarshipError(
                f"{self.product.path} has no pixels: its measurement TIFFs are absent or empty. Download it again."
            )
        rasters = [
            self.held.enter_context(closing(open_raster(source, self.product.path, damaged=True)))
            for source in self._sources.values()
        ]
        if any(raster.shape != (self.height, self.width) for raster in rasters):
            raise SarshipError(
                f"{self.product.path} is damaged: its TIFFs do not have the size that its annotation states."
            )
        return rasters
