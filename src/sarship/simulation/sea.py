"""Simulated open water."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.simulation.fields import Shape, fractal_field, from_db, gamma_field, log_uniform, normal_field

SWELL_PX = 22  # about 220 m from crest to crest
BURST_PX = 1500  # the period of scalloping in Sentinel-1 IW


@dataclass(frozen=True)
class Sea:
    """The defaults are the reference sea, which is like Sentinel-1 IW at 10 m."""

    looks: float = 4.4
    speckle_px: float = 2.0
    texture_shape: float = 25.0  # of the gamma texture; lower is rougher
    texture_px: float = 16.0
    stretch: float = 1.0  # of speckle and texture along the rows
    swell_db: float = 0.0  # height of the crests
    slicks_db: float = 0.0  # depth of the dark patches; negative for bright ones, such as rain cells
    steps_db: float = 0.0  # between sub-swaths
    scalloping_db: float = 0.0
    streaks_db: float = 0.0  # wakes, fronts and interference

    @classmethod
    def random(cls, rng: Generator) -> "Sea":
        def sometimes(chance: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < chance else 0.0

        like_sentinel1 = rng.random() < 0.6
        return cls(
            looks=rng.uniform(3.5, 5.5) if like_sentinel1 else log_uniform(rng, 1, 20),
            speckle_px=rng.uniform(1.4, 2.6) if like_sentinel1 else log_uniform(rng, 0.7, 3.5),
            texture_shape=log_uniform(rng, 2.5, 120),
            texture_px=log_uniform(rng, 5, 40),
            stretch=1.0 if rng.random() < 0.7 else log_uniform(rng, 0.6, 1.7),
            swell_db=sometimes(0.3, 0.5, 3),
            slicks_db=sometimes(0.42, -5, 14),
            steps_db=sometimes(0.1, 0.5, 4),
            scalloping_db=sometimes(0.1, 0.3, 2),
            streaks_db=sometimes(0.15, 1, 6),
        )

    def speckle(self, rng: Generator, shape: Shape) -> NDArray:
        return gamma_field(rng, shape, self.looks, self.speckle_px, self.stretch)

    def backscatter(self, rng: Generator, shape: Shape) -> NDArray:
        """Power before speckle, about 1."""
        power = gamma_field(rng, shape, self.texture_shape, self.texture_px, self.stretch)
        rows, cols = np.arange(shape[0], dtype=np.float32)[:, None], np.arange(shape[1], dtype=np.float32)
        if self.swell_db:
            heading, wavenumber = rng.uniform(0, math.pi), 2 * math.pi / (SWELL_PX * log_uniform(rng, 0.4, 2))
            phase = wavenumber * (rows * math.cos(heading) + cols * math.sin(heading))
            power *= from_db(self.swell_db * np.sin(phase + 2 * normal_field(rng, shape, 70)))
        if self.slicks_db:
            field = fractal_field(rng, shape, log_uniform(rng, 60, 400), 0.5, 8)
            inside = 0.15 - np.abs(field) if rng.random() < 0.4 else field - rng.uniform(-0.3, 1)
            power *= from_db(
                -self.slicks_db * np.clip(inside * (rng.uniform(3, 12) if self.slicks_db > 0 else 1), 0, 1)
            )
        if self.steps_db:
            power *= from_db(np.float32(self.steps_db) * ((cols > rng.integers(shape[1])) - np.float32(0.5)))
        if self.scalloping_db:
            period = BURST_PX * log_uniform(rng, 0.03, 1)
            power *= from_db(self.scalloping_db * np.abs(np.sin(math.pi * rows / period + rng.uniform(0, math.pi))))
        if self.streaks_db:
            power *= from_db(self.streaks_db * _streaks(rng, shape))
        return power

    def power(self, rng: Generator, shape: Shape) -> NDArray:
        return self.backscatter(rng, shape) * self.speckle(rng, shape)


REFERENCE_SEA = Sea()
ROUGH_SEA = Sea(texture_shape=4)


def wide_slick(rng: Generator, shape: Shape) -> NDArray:
    """The damping of a slick that covers nearly all. The patches of plain sea left in it look like faint ships."""
    field = fractal_field(rng, shape, log_uniform(rng, 25, 120), rng.uniform(0.45, 0.8), 8)
    inside = np.quantile(field[::4, ::4], 1 - log_uniform(rng, 0.003, 0.12)) - field
    return from_db(np.float32(-rng.uniform(4, 11)) * np.clip(inside * log_uniform(rng, 2, 14), 0, 1))


def _streaks(rng: Generator, shape: Shape) -> NDArray:
    """Long, soft lines, bright and dark, with heights up to 1."""
    lines = np.zeros(shape, np.float32)
    along_rows = rng.random() < 0.4  # as radio interference is
    for _ in range(rng.integers(1, 12 if along_rows else 4)):
        middle, angle = rng.random(2) * shape[::-1], 0 if along_rows else rng.uniform(0, math.pi)
        half = rng.uniform(70, 300) * np.array([math.cos(angle), math.sin(angle)])
        height = rng.uniform(0.4, 1) * (1 if along_rows else rng.choice([-1, 1]))
        ends = (middle - half).astype(int).tolist(), (middle + half).astype(int).tolist()
        cv2.line(lines, *ends, height, int(rng.integers(1, 5)))
    return cv2.GaussianBlur(lines, (0, 0), 1.0)
