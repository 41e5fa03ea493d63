"""The many ways that one sea reaches a detector: tone curves, speckle, clutter, 8 bits, margins and holes."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.scaling import Scaling, peak_power, sea_level
from sarship.simulation.fields import gamma_field, log_uniform, normal_field
from sarship.simulation.sea import Sea
from sarship.training.pane import Pane

MARGIN_SHARE = 0.1  # of panes, that get a margin or holes


def to_8_bits(values: NDArray) -> NDArray:
    """As `Scene.read` gives a picture: black is 1."""
    return np.maximum(cv2.convertScaleAbs(np.maximum(values, 0)), np.uint8(1))


def rendered(rng: Generator, amplitude: NDArray, white_db: tuple[float, float]) -> NDArray:
    """An 8-bit picture of amplitude whose sea is near 1. `white_db` is the sea's peak and the faintest ship's."""
    sea_peak_db, faintest_db = white_db
    exponent = rng.choice([1, 2, 0.5, 0], p=[0.55, 0.13, 0.12, 0.2])  # amplitude, power, square root, dB
    white = 10 ** (rng.uniform(sea_peak_db + 3, max(faintest_db, sea_peak_db + 3) + (6 if exponent == 2 else 15)) / 20)
    if exponent:
        black = 0.0 if rng.random() < 0.7 else rng.uniform(0, 1.1)
        values = (amplitude ** np.float32(exponent) - black) / (white**exponent - black)
    else:
        black = 10 ** (rng.uniform(-25, 0) / 20)
        values = np.log(np.maximum(amplitude / np.float32(black), 1)) / math.log(white / black)
    picture = to_8_bits(values * np.float32(255))
    if rng.random() < 0.3:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])
        picture = np.maximum(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), np.uint8(1))
    return picture


def retoned(rng: Generator, pane: Pane, level: float, zoom: float) -> NDArray:
    """A real pane as another sensor, sea state or export might have shown it."""
    picture, shape = pane.pixels.dtype == np.uint8, (pane.pixels.shape[0], pane.pixels.shape[1])
    amplitude = pane.pixels.astype(np.float32)
    deep = picture and rng.random() < 0.3
    if deep:  # give back some of the range that 8 bits cut off
        saturated = cv2.GaussianBlur((pane.pixels > 235).astype(np.float32), (0, 0), rng.uniform(0.6, 2))
        amplitude *= 1 + np.float32(rng.uniform(0.5, 5)) * saturated**2 * gamma_field(rng, shape, 2, rng.uniform(2, 5))
    if rng.random() < 0.5:
        white = np.float32(255 if picture else level)
        amplitude = white * (amplitude / white) ** np.float32(log_uniform(rng, 0.5, 1.9))
    if rng.random() < (0.65 if zoom < 0.7 else 0.3):  # shrinking has averaged the pane's own speckle away
        amplitude *= np.sqrt(gamma_field(rng, shape, log_uniform(rng, 1, 10), log_uniform(rng, 0.6, 2.5)))
    if rng.random() < 0.3:
        power = np.square(amplitude)
        corners = np.hstack([np.floor(pane.xyxy[:, :2]), np.ceil(pane.xyxy[:, 2:])]).astype(int)
        peaks = [peak_power(power[top:bottom, left:right]) for left, top, right, bottom in corners]
        clutter = Sea.random(rng).power(rng, shape)
        gain = min(peaks, default=power.max()) / peak_power(clutter) / 10 ** (rng.uniform(3, 14) / 10)
        amplitude = np.sqrt(power + np.float32(gain) * clutter) * (pane.pixels > 0)
    if picture:
        return amplitude if deep else to_8_bits(amplitude * np.float32(log_uniform(rng, 0.6, 1.5)))
    return (
        rendered(rng, amplitude / np.float32(sea_level(amplitude) or 1), (10, 18)) if rng.random() < 0.4 else amplitude
    )


def encoded(rng: Generator, pane: Pane, scaling: Scaling, level: float | None = None) -> Pane:
    """The pane as network input, now and then with a margin or holes.

    In use the sea level comes from a whole tile, and may be far from that of the water in view. So it is here.
    """
    if rng.random() < MARGIN_SHARE:
        pane, level = _with_gaps(rng, pane), None
    off_db = rng.normal(0, 1.2) if rng.random() < 0.8 else rng.uniform(-14, 7)
    level = (level or sea_level(pane.pixels) or 1.0) * 10 ** (off_db / 20)
    return replace(pane, pixels=scaling.codes(pane.pixels, level))


def _with_gaps(rng: Generator, pane: Pane) -> Pane:
    height, width = pane.pixels.shape
    if rng.random() < 0.3:
        gap = normal_field(rng, (height, width), log_uniform(rng, 8, 80)) > rng.uniform(0.7, 2.2)
        if rng.random() < 0.5:
            top, left = rng.integers(height), rng.integers(width)
            gap[:] = False
            gap[top : top + rng.integers(3, 90), left : left + rng.integers(3, 90)] = True
    else:
        run = int(log_uniform(rng, 1, 60))
        ragged = np.repeat(rng.uniform(0, log_uniform(rng, 1, 40), height // run + 1), run)[:height]
        edge = (
            rng.uniform(0, 0.85 * width)
            + ragged
            + rng.choice([0, rng.uniform(-1, 1)]) * (np.arange(height) - height / 2)
        )
        gap = np.arange(width) < edge[:, None]
    # The margin of an 8-bit picture is seldom declared, and then it is black, not missing.
    fill = pane.pixels.dtype.type(pane.pixels.dtype == np.uint8 and rng.random() < 0.7)
    hidden = [
        gap[int(top) : int(bottom) + 1, int(left) : int(right) + 1].mean() for left, top, right, bottom in pane.xyxy
    ]
    return replace(pane, pixels=np.where(gap, fill, pane.pixels)).keeping(np.array(hidden) < 0.6)
