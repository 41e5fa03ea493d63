"""Steel as a radar sees it: points whose echoes interfere. A field here holds reflectivity: power before imaging."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sarship.simulation.fields import from_db

SIDELOBES = 9  # on each side of a point's image


@dataclass(frozen=True)
class Frame:
    """Axes along and across something that lies at an angle."""

    origin: NDArray  # x, y
    angle: float  # radians from the rows

    def xy(self, along: ArrayLike, across: ArrayLike) -> NDArray:
        points = np.add(along, np.multiply(across, 1j)) * cmath.rect(1, self.angle) + complex(*self.origin)
        return np.asarray(points)[..., None].view(float)

    def rectangle(self, start: float, end: float, left: float, right: float) -> NDArray:
        return self.xy([start, end, end, start], [left, left, right, right])


def fill(field: NDArray, corners: NDArray, value: float) -> None:
    cv2.fillConvexPoly(field, np.rint(16 * (corners - 0.5)).astype(np.int32), value, shift=4)


def scatter(rng: Generator, field: NDArray, xy: NDArray, level_db: ArrayLike, spread_db: float) -> None:
    """Add points of unequal strength. Those outside the field are left out."""
    power = from_db(np.add(level_db, spread_db * np.minimum(rng.standard_normal(len(xy)), 2.8)))
    cols, rows = np.floor(xy).astype(int).T
    inside = (cols >= 0) & (cols < field.shape[1]) & (rows >= 0) & (rows < field.shape[0])
    np.add.at(field, (rows[inside], cols[inside]), power[inside].astype(np.float32))


def imaged(rng: Generator, reflectivity: NDArray, looks: int, resolution_px: float) -> NDArray:
    """The power that a radar records, with its speckle and sidelobes."""
    weighting = rng.uniform(0.6, 0.9)  # of the Hamming window on the spectrum; 1 would leave the full sidelobes
    kernels = []
    for width in resolution_px * np.exp(rng.normal(0, 0.12, 2)):
        x = np.arange(-int(SIDELOBES * width), int(SIDELOBES * width) + 1) / max(width, 1)
        kernel = weighting * np.sinc(x) + (1 - weighting) / 2 * (np.sinc(x - 1) + np.sinc(x + 1))
        kernels.append((kernel / np.linalg.norm(kernel)).astype(np.float32))
    amplitude, power = np.sqrt(reflectivity / np.float32(2 * looks)), np.zeros_like(reflectivity)
    for _ in range(2 * looks):  # the real and imaginary parts of each
        part = cv2.sepFilter2D(amplitude * rng.standard_normal(amplitude.shape, np.float32), -1, *kernels)
        power += part * part
    return power


@dataclass(frozen=True)
class Deck:
    """A ship, centred on its frame and heading along it."""

    frame: Frame
    length_px: float
    beam_px: float
    bow: float  # the share of the length over which it narrows

    def _half_beam(self, along: NDArray) -> NDArray:
        shares = [-0.5, -0.44, 0.5 - self.bow, 0.5 - self.bow / 3, 0.5]
        return np.interp(along / self.length_px, shares, [0.35, 0.5, 0.5, 0.3, 0.1]) * self.beam_px

    def outline(self) -> NDArray:
        along = self.length_px * np.array([-0.5, -0.44, 0.5 - self.bow, 0.5, 0.5, 0.5 - self.bow, -0.44, -0.5])
        return self.frame.xy(along, self._half_beam(along) * [1, 1, 1, 1, -1, -1, -1, -1])

    def draw(self, rng: Generator, field: NDArray, level_db: float) -> None:
        """Plating, rails, bulkheads, pipes and a deckhouse, each of a brightness near `level_db`."""
        half, spread_db = self.length_px / 2, rng.uniform(3, 7)
        parts: list[NDArray] = []

        def add(along: NDArray, across: ArrayLike, gain_db: float) -> None:
            parts.append(np.empty((3, len(along))))
            parts[-1][0], parts[-1][1], parts[-1][2] = along, across, gain_db

        def strew(start: float, end: float, gain_db: float) -> None:
            density = rng.uniform(0.2, 0.8)
            count = int((end - start) * self.beam_px * density) + 2
            add(rng.uniform(start, end, count), rng.uniform(-1, 1, count), gain_db - 10 * math.log10(density))

        strew(-half, half, rng.uniform(-12, 1) if self.beam_px > 5 else rng.uniform(-4, 1))
        rail, heavy_db = np.arange(-half, half, rng.uniform(1, 2)), math.log10(max(self.beam_px / 6, 1)) * 8
        near_side = rng.choice([-0.9, 0.9])
        add(rail, near_side, rng.uniform(0, 6) + heavy_db)
        add(rail, -near_side, rng.uniform(-8, 3) + heavy_db)
        if rng.random() < 0.3:
            add(rail[len(rail) // 8 : -len(rail) // 8], 0, rng.uniform(-2, 6) + heavy_db)
        if rng.random() < 0.55 and self.beam_px > 5:
            bulkheads = np.arange(-half, half, max(self.length_px / rng.uniform(5, 24), 3))
            along, across = np.meshgrid(bulkheads, np.linspace(-1, 1, int(self.beam_px)))
            add(along.ravel(), across.ravel(), rng.uniform(-2, 5) + heavy_db)
        house = -half + self.length_px * (rng.uniform(0, 0.1) if rng.random() < 0.7 else rng.uniform(0.1, 0.6))
        strew(house, house + self.length_px * rng.uniform(0.08, 0.25), rng.uniform(-3, 9))
        strew(0.85 * half, half, rng.uniform(-6, 3))

        along, across, gain_db = np.hstack(parts)
        gain_db += np.interp(along, np.linspace(-half, half, 7), rng.normal(0, rng.uniform(0.5, 3.5), 7))
        xy = self.frame.xy(along, self._half_beam(along) * across)
        scatter(rng, field, xy, level_db - spread_db**2 / 14 + gain_db, spread_db)
