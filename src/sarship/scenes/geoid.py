"""The height of the sea over the WGS 84 ellipsoid."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sarship.scenes.ground import bilinear


@cache
def _grid_m() -> NDArray:
    """EGM96 (NGA and NASA; public domain) at each whole degree from 90 S and 180 W, stored in decimetres."""
    stored = np.load(Path(__file__).with_name("egm96.npy"))
    return np.hstack([stored, stored[:, :1]])[..., None] / 10


def geoid_height_m(lonlat: NDArray) -> NDArray:
    return bilinear(_grid_m(), (lonlat[:, 0] + 180) % 360, lonlat[:, 1] + 90)[:, 0]
