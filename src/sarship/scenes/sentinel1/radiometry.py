"""Calibration and thermal noise."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from sarship.scenes.sentinel1.annotation import number, numbers
from sarship.scenes.window import Window


def _interpolated(vectors: list[Element], values: str, window: Window) -> NDArray:
    """A table of vectors along lines, linearly between its nodes and level past its ends."""
    cols = np.arange(window.left, window.right)
    # Vector by vector, since each may have pixel nodes of its own.
    along = np.array([np.interp(cols, numbers(each, "pixel"), numbers(each, values)) for each in vectors], np.float32)
    place = np.interp(
        np.arange(window.top, window.bottom), [number(each, "line") for each in vectors], range(len(vectors))
    )
    before, share = place.astype(int), (place % 1).astype(np.float32)[:, None]
    return along[before] * (1 - share) + along[np.minimum(before + 1, len(vectors) - 1)] * share


def gain(calibration: Element, window: Window) -> NDArray:
    """A, in sigma0 = DN^2 / A^2."""
    return _interpolated(calibration.findall("calibrationVectorList/calibrationVector"), "sigmaNought", window)


def noise_power(noise: Element, window: Window) -> NDArray:
    """Thermal noise in DN^2: one table before processor version 2.9, and from then one times blocks in azimuth."""
    if vectors := noise.findall("noiseVectorList/noiseVector"):
        return _interpolated(vectors, "noiseLut", window)
    power = _interpolated(noise.findall("noiseRangeVectorList/noiseRangeVector"), "noiseRangeLut", window)
    rows, cols = np.arange(window.top, window.bottom), np.arange(window.left, window.right)
    for block in noise.iterfind("noiseAzimuthVectorList/noiseAzimuthVector"):
        down = (rows >= number(block, "firstAzimuthLine")) & (rows <= number(block, "lastAzimuthLine"))
        across = (cols >= number(block, "firstRangeSample")) & (cols <= number(block, "lastRangeSample"))
        power[np.ix_(down, across)] *= np.interp(rows[down], numbers(block, "line"), numbers(block, "noiseAzimuthLut"))[
            :, None
        ]
    return power
