"""A scene in a TIFF, PNG, JPEG or any other file that GDAL reads."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from threading import RLock
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from sarship.errors import SarshipError
from sarship.scenes.geolocation import raster_geolocation
from sarship.scenes.remote import TIMEOUT_S, Url
from sarship.scenes.scene import Bands, Scene
from sarship.scenes.times import time_of_file
from sarship.scenes.window import Window

GDAL_OPTIONS = {
    "GDAL_CACHEMAX": 64 << 20,  # each pixel is read once, and the default cache is 5% of the machine's memory
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # or a truncated JPEG reads as grey
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # that path reads a truncated PNG without an error
}
REMOTE_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_S,
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S,  # or a server that falls silent is waited for without end
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 3,
}
MAX_BLOCK_PX = 500 * 10**6  # a compressed strip or tile is unpacked whole
# Named drivers only: others, such as VRT, can point at files and servers that the user never named.
DRIVERS = ["GTiff", "PNG", "JPEG", "BMP", "JP2OpenJPEG"]
POLARISATION = re.compile(r"(?<![a-z])(vv|vh|hh|hv)(?![a-z])", re.IGNORECASE)
DECIBELS = re.compile(r"(?<![a-z])(db|decibels?)(?![a-z])", re.IGNORECASE)

# A plain picture is no cause for a warning: `Scene.geolocation` says that it has no place.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module=__name__)

_remote_turn = RLock()


class RasterScene(Scene):
    def __init__(self, source: Path | Url, name: str | None = None, **stated: Any) -> None:
        self.path, path = source, source.path if isinstance(source, Url) else source
        with ExitStack() as on_failure:
            with _gdal(source):
                self._raster = raster = open_raster(
                    source.for_gdal if isinstance(source, Url) else str(source.absolute()), source
                )
                on_failure.callback(_close, raster, source)
                self._indexes, bands = _bands(raster, path)
                self._mask_band = raster.mask_flag_enums[0] == [MaskFlags.per_dataset]
                if self._mask_band:
                    bands = Bands(**{**vars(bands), "alpha": True})
                first = self._indexes[0] - 1
                if not stated.get("units") and DECIBELS.search(f"{raster.units[first]} {raster.descriptions[first]}"):
                    stated["units"] = None if raster.dtypes[first] == "uint8" and bands.scale == 1 else "db"
                dtype = np.dtype("complex64" if "complex" in raster.dtypes[first] else raster.dtypes[first])
                geolocation = raster_geolocation(raster)
                stated["time"] = stated.get("time") or time_of_file(raster.tags(first + 1) | raster.tags(), path.stem)
            super().__init__(name or path.name, raster.shape, dtype, bands, geolocation=geolocation, **stated)
            self.held.enter_context(on_failure.pop_all())

    def read_stored(self, window: Window) -> NDArray:
        return read_window(self._raster, self._indexes, window, self.path, mask_band=self._mask_band)


def _close(raster: DatasetReader, path: Path | Url) -> None:
    with _gdal(path):
        raster.close()


@contextmanager
def _gdal(path: Path | Url) -> Iterator[None]:
    """GDAL's settings for the file. Remote files take turns, or two threads would deadlock.

    GDAL holds a lock of its own while it asks a server, and needs the GIL to report a failure. rasterio holds the GIL
    while it reads a header, which needs that lock.
    """
    if isinstance(path, Url):
        with _remote_turn, rasterio.Env(**GDAL_OPTIONS, **REMOTE_OPTIONS):
            yield
    else:
        with rasterio.Env(**GDAL_OPTIONS):
            yield


def open_raster(source: str, path: Path | Url, *, damaged: bool = False) -> DatasetReader:
    """Open GDAL's `source`, which the user knows as `path`. In a product, a failure means that it is `damaged`."""
    try:
        with _gdal(path):
            raster = DatasetReader(source, driver=DRIVERS)
    except RasterioError as error:
        if isinstance(path, Url):
            status = re.search(r"HTTP response code: \d+", str(error))
            raise SarshipError(
                f"{path} cannot be fetched, or is not an image{f' ({status[0]})' if status else ''}."
            ) from None
        if damaged:
            raise SarshipError(
                f"{path} is truncated or damaged: its pixels cannot be read. Download it again."
            ) from error
        cause = "is empty" if path.stat().st_size == 0 else "is not an image, or is damaged"
        raise SarshipError(
            f"{path} {cause}. sarship reads TIFF, PNG and JPEG images and Sentinel-1 GRD products."
        ) from error
    if raster.count and math.prod(raster.block_shapes[0]) * raster.count > MAX_BLOCK_PX:
        raster.close()
        raise SarshipError(
            f"{path} is stored in pieces of over {MAX_BLOCK_PX // 10**6} megapixels. Save it as a tiled TIFF."
        )
    return raster


def read_window(
    raster: DatasetReader,
    indexes: list[int],
    window: Window,
    path: Path | Url,
    *,
    mask_band: bool = False,
    out: NDArray | None = None,
) -> NDArray:
    span = (window.top, window.bottom), (window.left, window.right)
    try:
        with _gdal(path):
            stored = raster.read(indexes, out, window=span)
            return (
                np.concatenate([stored, raster.read_masks([1], window=span).astype(stored.dtype)])
                if mask_band
                else stored
            )
    except RasterioError as error:
        raise SarshipError(
            f"{path} is truncated or damaged: rows {window.top}-{window.bottom} cannot be read. "
            "Download or copy it again."
        ) from error


def _bands(raster: DatasetReader, path: PurePath) -> tuple[list[int], Bands]:
    """The bands to read, and what they mean."""
    kinds = dict(zip(raster.indexes, raster.colorinterp, strict=True))
    if kinds[1] == ColorInterp.palette:
        palette = np.zeros((np.iinfo(raster.dtypes[0]).max + 1, 4), np.uint8)
        for entry, rgba in raster.colormap(1).items():
            palette[entry] = rgba
        return [1], Bands(colour=True, alpha=True, palette=palette)

    alpha = [index for index, kind in kinds.items() if kind == ColorInterp.alpha][:1]
    indexes = [index for index in kinds if index not in alpha]
    names = {index: _polarisation(raster.descriptions[index - 1] or "") for index in indexes}
    named = [index for index in indexes if names[index]]
    colour = not named and len(indexes) == 3 and (kinds[1] == ColorInterp.red or raster.dtypes[0] == "uint8")
    # Beside named polarisations stand other things, such as the incidence angle of an Earth Engine export.
    indexes = named or indexes
    single = colour or (len(indexes) == 1 and not named)
    return indexes + alpha, Bands(
        polarisations=(_polarisation(path.stem),) if single else tuple(names[index] for index in indexes),
        colour=colour,
        alpha=bool(alpha),
        nodata=raster.nodata,
        scale=raster.scales[indexes[0] - 1],
        offset=raster.offsets[indexes[0] - 1],
    )


def _polarisation(text: str) -> str:
    """The one polarisation that `text` names, or "". "VV/VH" is a ratio, and names none."""
    found = {name.upper() for name in POLARISATION.findall(text)}
    return found.pop() if len(found) == 1 else ""
