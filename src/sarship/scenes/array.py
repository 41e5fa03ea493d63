"""A scene held in a NumPy array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.scenes.scene import MAX_POLARISATIONS, Bands, Scene
from sarship.scenes.window import Window


class ArrayScene(Scene):
    """Pixels as (rows, cols), (bands, rows, cols) or (rows, cols, bands). Masked and NaN values are no data.

    Three or four 8-bit bands are an RGB or RGBA picture. Otherwise each band is a polarisation.
    """

    def __init__(self, pixels: NDArray, name: str = "array", **stated: Any) -> None:
        if pixels.ndim == 2:
            pixels = pixels[None]
        elif pixels.ndim == 3 and pixels.shape[2] <= MAX_POLARISATIONS < pixels.shape[0]:
            pixels = np.moveaxis(pixels, 2, 0)
        elif pixels.ndim != 3:
            raise SarshipError(f"{name} has shape {pixels.shape}. Give (rows, cols) or (polarisations, rows, cols).")
        self._pixels, self._mask = np.ma.getdata(pixels), np.ma.getmask(pixels)
        picture = pixels.dtype == np.uint8 and len(pixels) in (3, 4)
        masked = self._mask is not np.ma.nomask
        if masked and picture:
            self._pixels = self._pixels[:3]
        bands = Bands(
            polarisations=("",) * (1 if picture else len(pixels)),
            colour=picture,
            alpha=masked or (picture and len(pixels) == 4),
        )
        super().__init__(name, pixels.shape[1:], pixels.dtype, bands, **stated)

    def read_stored(self, window: Window) -> NDArray:
        stored = self._pixels[:, *window.slices]
        if not isinstance(self._mask, np.ndarray):
            return stored
        alpha = ~self._mask[:, *window.slices].any(0, keepdims=True)
        return np.concatenate([stored, alpha.astype(stored.dtype)])
