"""The `Scene`: one radar image of any size, read a window at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.scenes.ground import Ground
from sarship.scenes.times import as_utc
from sarship.scenes.units import Units, check_units, infer_units, to_amplitude
from sarship.scenes.window import Window

MAX_POLARISATIONS = 4
MAX_PIXELS, MAX_SIDE_PX = 20 * 10**9, 1_000_000  # some fifty Sentinel-1 scenes
SAMPLE_PX = 96  # units are told from patches of this side,
SAMPLE_GRID = 5  # on a grid of this many each way
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Geolocation(Protocol):
    @property
    def source(self) -> str:
        """What the positions come from, in words."""

    def lonlat(self, colrow: NDArray) -> NDArray:
        """WGS 84 degrees (N, 2) of continuous pixel positions (N, 2)."""

    def spacing_m(self, colrow: NDArray) -> float:
        """The side of a pixel on the ground near one position."""


class Radar(Protocol):
    """Of a scene in the radar's own geometry: rows follow the track, and columns lead away to its right."""

    def lag_seconds(self, colrow: NDArray) -> NDArray:
        """A ship is imaged this many metres back along the track for each m/s that it moves away on the ground."""

    def ghost_m(self, colrow: NDArray) -> NDArray:
        """How far along the track the first ghost of something bright lies."""


@dataclass(frozen=True)
class Bands:
    """What the stored bands mean."""

    polarisations: tuple[str, ...] = ("",)  # "" where unknown
    colour: bool = False  # the first three bands are red, green and blue of one picture
    alpha: bool = False  # the last band is 0 where there is no data
    nodata: float | None = None
    palette: NDArray | None = None  # (entries, 4) RGBA
    scale: float = 1.0
    offset: float = 0.0

    def planes(self, stored: NDArray) -> tuple[NDArray, NDArray | None]:
        """One plane of values for each polarisation, and where they are declared missing, if anywhere."""
        missing = None if self.nodata is None or math.isnan(self.nodata) else stored == self.nodata
        if self.palette is not None:
            stored = np.moveaxis(self.palette[stored[0]], -1, 0)
        elif missing is not None and self.colour:
            missing = missing[:3].all(0)
        if self.alpha:
            stored, clear = stored[:-1], stored[-1] == 0
            missing = clear if missing is None else clear | missing[: len(stored) if missing.ndim == 3 else None]
        if self.colour:
            stored = stored[:1] if (stored[1:3] == stored[0]).all() else _luma(stored[:3])
        if (self.scale, self.offset) != (1, 0):
            stored = stored * np.float32(self.scale) + np.float32(self.offset)
        return stored, missing


def _luma(rgb: NDArray) -> NDArray:
    grey = np.einsum("c,chw->hw", LUMA, rgb)[None]
    return grey if rgb.dtype.kind == "f" else np.rint(grey).astype(rgb.dtype)


class Scene(ABC):
    """One radar image. `open_scene` makes one from a file or an array."""

    radar: Radar | None = None

    def __init__(
        self,
        name: str,
        shape: tuple[int, int],
        dtype: np.dtype,
        bands: Bands,
        *,
        geolocation: Geolocation | None = None,
        units: str | None = None,
        pixel_size_m: float | None = None,
        time: datetime | str | None = None,
    ) -> None:
        if dtype.kind == "c":
            raise SarshipError(
                f"{name} holds complex numbers, as an SLC product does. sarship reads detected images: "
                "take the magnitude, or download the GRD of the same pass."
            )
        if dtype.kind not in "uif" or 0 in shape:
            raise SarshipError(f"{name} is not an image: it has shape {shape} and type {dtype}.")
        if len(bands.polarisations) > MAX_POLARISATIONS:
            raise SarshipError(
                f"{name} has {len(bands.polarisations)} bands. A radar image has one for each polarisation, "
                f"so at most {MAX_POLARISATIONS}: extract the ones to search."
            )
        if pixel_size_m is not None and not 0 < pixel_size_m < math.inf:
            raise SarshipError(f"The pixel size must be a positive number of metres, not {pixel_size_m}.")
        if shape[0] * shape[1] > MAX_PIXELS or max(shape) > MAX_SIDE_PX:
            raise SarshipError(
                f"{name} has {shape[1]} x {shape[0]} pixels. The limit is {MAX_PIXELS // 10**9} gigapixels, "
                f"and {MAX_SIDE_PX:,} a side: cut it into parts."
            )
        self.held = ExitStack()  # what `close` lets go of
        self.name = name
        self.height, self.width = shape
        self.dtype = dtype
        self.bands = bands
        self.geolocation = geolocation
        self.time = None if time is None else as_utc(time)
        self.notes: list[str] = []  # what the user should know of this input
        self._stated_units = None if units is None else check_units(units)
        self._stated_pixel_size_m = pixel_size_m

    @abstractmethod
    def read_stored(self, window: Window) -> NDArray:
        """The stored bands (bands, rows, cols). One thread reads at a time."""

    def amplitude(self, stored: NDArray, window: Window) -> NDArray:
        """Amplitude (polarisations, rows, cols) of what `read_stored(window)` gave; 0 is no data. Thread-safe."""
        planes, missing = self.bands.planes(stored)
        return to_amplitude(planes, self.units, missing)

    def read(self, window: Window | None = None) -> NDArray:
        """Amplitude (polarisations, rows, cols) of a window, or of all; 0 is no data."""
        window = window or self.extent
        return self.amplitude(self.read_stored(window), window)

    @property
    def extent(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def polarisations(self) -> tuple[str, ...]:
        return self.bands.polarisations

    @cached_property
    def units(self) -> Units:
        """As stated, or else as the pixels suggest."""
        if self._stated_units:
            return self._stated_units
        if self.bands.palette is not None or (self.dtype == np.uint8 and self.bands.scale == 1):
            return "display"
        return infer_units(self._patches())

    @cached_property
    def pixel_size_m(self) -> float | None:
        if self._stated_pixel_size_m or not self.geolocation:
            return self._stated_pixel_size_m
        return self.geolocation.spacing_m(np.array([self.width / 2, self.height / 2]))

    @cached_property
    def ground(self) -> Ground | None:
        if not self.geolocation:
            return None
        try:
            return Ground(self.geolocation, self.height, self.width)
        except np.linalg.LinAlgError:
            raise SarshipError(
                f"{self.name} is georeferenced to no place on Earth. Mend its CRS or transform."
            ) from None

    def times(self, colrow: NDArray) -> NDArray:
        """When each position was imaged, as UTC datetime64; NaT if unknown."""
        return np.full(len(colrow), self.time and self.time.replace(tzinfo=None), "datetime64[us]")

    def describe(self) -> dict[str, Any]:
        """What `sarship info` shows."""
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [self.width, self.height]
        nodata = self.bands.nodata
        return {
            "name": self.name,
            "width": self.width,
            "height": self.height,
            "dtype": str(self.dtype),
            "polarisations": [name or None for name in self.polarisations],
            "units": self.units,
            "nodata": nodata if nodata is None or math.isfinite(nodata) else str(nodata),
            "pixel_size_m": self.pixel_size_m and round(self.pixel_size_m, 3),
            "time": self.time and self.time.isoformat().replace("+00:00", "Z"),
            "geolocation": self.geolocation and self.geolocation.source,
            "corners_lonlat": self.geolocation and self.geolocation.lonlat(corners).round(6).tolist(),
            **({"notes": self.notes} if self.notes else {}),
        }

    def close(self) -> None:
        self.held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Scene {self.name}: {self.width} x {self.height} {self.dtype}>"

    def _patches(self) -> Sequence[NDArray]:
        """Samples of the first polarisation, on a finer grid each time that one finds only no-data."""
        patches: list[NDArray] = []
        for count in (SAMPLE_GRID, 4 * SAMPLE_GRID, 16 * SAMPLE_GRID):
            for top in _spread(self.height, count):
                strip = self.read_stored(Window(top, 0, SAMPLE_PX, self.width).within(self.extent))
                for left in _spread(self.width, count):
                    planes, missing = self.bands.planes(strip[..., left : left + SAMPLE_PX])
                    patch = (planes if missing is None else np.where(missing, np.nan, planes))[0].astype(np.float32)
                    if not patches or np.nan_to_num(patch).any():
                        patches.append(patch)
            if np.nan_to_num(patches[-1]).any():
                break
        return patches


def _spread(length: int, count: int) -> list[int]:
    """The starts of up to `count` patches, spread evenly over `length`."""
    count = max(min(count, length // SAMPLE_PX), 1)
    return [max(int((nth + 0.5) * length / count) - SAMPLE_PX // 2, 0) for nth in range(count)]
