"""One scene from two files, one for each polarisation, as in an xView3 folder."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.scenes.ground import metres_between
from sarship.scenes.scene import Bands, Scene
from sarship.scenes.window import Window

XVIEW3_FILES = ("vv_db.tif", "vh_db.tif")


def xview3_files(folder: Path) -> list[Path]:
    """The radar images of an xView3 scene folder, without the wind and depth beside them; none for any other."""
    files = {path.name.lower(): path for path in folder.glob("[Vv][VvHh]_*")} if folder.is_dir() else {}
    return [files[name] for name in XVIEW3_FILES if name in files]


class PairedScene(Scene):
    def __init__(self, first: Scene, second: Scene, name: str) -> None:
        self._parts = first, second
        if first.extent != second.extent:
            raise SarshipError(
                f"{second.name} has {second.width} x {second.height} pixels, and {first.name} has "
                f"{first.width} x {first.height}. Two polarisations of one scene must lie on one grid."
            )
        if first.geolocation and second.geolocation:
            corners = np.array([[0.0, 0], [first.width, first.height]])
            apart_m = metres_between(first.geolocation.lonlat(corners), second.geolocation.lonlat(corners)).max()
            if apart_m > 2 * (first.pixel_size_m or 0):
                raise SarshipError(
                    f"{second.name} lies {apart_m:.0f} m off {first.name}. "
                    "Two polarisations of one scene must lie on one grid."
                )
        super().__init__(
            name,
            (first.height, first.width),
            np.result_type(first.dtype, second.dtype),
            Bands(first.polarisations + second.polarisations, nodata=first.bands.nodata),
            geolocation=first.geolocation or second.geolocation,
            units=first.units,
            pixel_size_m=first.pixel_size_m,
            time=first.time or second.time,
        )
        if second.units != first.units:
            self.notes.append(f"{second.name} is read as {second.units}")
        self._edges = np.cumsum([0, *(len(part.read_stored(Window(0, 0, 1, 1))) for part in self._parts)])

    def read_stored(self, window: Window) -> NDArray:
        return np.concatenate([part.read_stored(window) for part in self._parts])

    def amplitude(self, stored: NDArray, window: Window) -> NDArray:
        return np.concatenate(
            [
                part.amplitude(stored[start:end].astype(part.dtype, copy=False), window)
                for part, (start, end) in zip(self._parts, pairwise(self._edges), strict=True)
            ]
        )
