"""The height of the sea over the WGS 84 ellipsoid."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@cache
def _grid_m() -> NDArray:
    """EGM96 (NGA and NASA; public domain) at each whole degree from 90 S and 180 W, stored in decimetres."""
    return np.load(Path(__file__).with_name("egm96.npy")) / 10


def geoid_height_m(lonlat: NDArray) -> NDArray:
    col, row = (lonlat[:, 0] + 180) % 360, np.clip(lonlat[:, 1] + 90, 0, 179.999)
    west, south, grid = col.astype(int), row.astype(int), _grid_m()
    below, above = (
        grid[at, west % 360] * (1 - col % 1) + grid[at, (west + 1) % 360] * (col % 1) for at in (south, south + 1)
    )
    return below * (1 - row % 1) + above * (row % 1)
