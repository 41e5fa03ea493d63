"""Simulated land: coasts, piers, hills, fields and towns."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.simulation.fields import Shape, fractal_field, from_db, log_uniform, normal_field

SMALLEST_ISLAND_PX = 350  # a smaller one cannot be told from a ship by its looks


def coast(rng: Generator, shape: Shape, land_share: float) -> NDArray:
    """Where the land is, as uint8 0 or 1."""
    height = fractal_field(rng, shape, log_uniform(rng, 80, 500), rng.uniform(0.35, 0.65))
    land = (height > np.quantile(height[::8, ::8], 1 - land_share)).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(land)
    return land * (stats[:, cv2.CC_STAT_AREA] >= SMALLEST_ISLAND_PX)[labels]


def river_banks(rng: Generator, shape: Shape) -> NDArray:
    """Land on both sides of a winding channel, as uint8 0 or 1."""
    angle, (rows, cols) = rng.uniform(0, math.pi), np.indices(shape, np.float32)
    across = (rows - rng.uniform(0.2, 0.8) * shape[0]) * math.cos(angle) + (cols - shape[1] / 2) * math.sin(angle)
    across += rng.uniform(3, 25) * fractal_field(rng, shape, 200, 0.45)
    return (np.abs(across) > log_uniform(rng, 15, 80)).view(np.uint8)


def harbour_works(rng: Generator, land: NDArray) -> NDArray:
    """Piers, bent moles, bridges and long detached breakwaters along the coast of `land`, as uint8 0 or 1."""
    works = np.zeros_like(land)
    rows, cols = np.nonzero(cv2.morphologyEx(land, cv2.MORPH_GRADIENT, np.ones((3, 3)))[::2, ::2])
    grain = rng.uniform(0, math.pi)
    for spot in rng.integers(len(rows), size=rng.integers(1, 9)) if len(rows) else ():
        point, angle = 2.0 * np.array([cols[spot], rows[spot]]), grain + math.pi / 2 * rng.integers(4)
        width, legs = int(log_uniform(rng, 1, 14)), [log_uniform(rng, 10, 90) for _ in range(rng.integers(1, 4))]
        if rng.random() < 0.2:  # far too thin for a ship of its length
            point, width, legs = (
                point + rng.normal(0, 30, 2),
                int(rng.integers(1, 3)),
                [rng.uniform(50, 300), *legs[1:]],
            )
        for length in legs:
            end = point + length * np.array([math.cos(angle), math.sin(angle)])
            cv2.line(works, point.astype(int).tolist(), end.astype(int).tolist(), 1, width)
            point, angle = end, angle + rng.choice([-1, 1]) * rng.uniform(0.3, math.pi / 2)
    return works


def countryside(rng: Generator, shape: Shape) -> NDArray:
    """The power of hills and fields before speckle, about 1."""
    decibels = rng.uniform(1.8, 4.5) * fractal_field(rng, shape, log_uniform(rng, 16, 120), rng.uniform(0.7, 1), 3)
    if rng.random() < 0.5:  # slopes that face the radar are bright, and their crests fold into thin lines
        height = np.abs(fractal_field(rng, shape, log_uniform(rng, 30, 150), rng.uniform(0.45, 0.6), 3))
        slope = cv2.Sobel(height, -1, *((1, 0) if rng.random() < 0.5 else (0, 1)))
        decibels += rng.uniform(1.5, 5) * (slope / (slope.std() + 1e-6)).clip(-2.5, 3.5)
    if rng.random() < 0.5:
        decibels += rng.uniform(1, 3.5) * _plots(rng, rng.standard_normal((48, 48), np.float32), shape, (6, 40))
    return from_db(decibels)


def towns(rng: Generator, shape: Shape) -> NDArray:
    """The power of buildings, relative to the ground: clustered bright points and blocks on a street grid."""
    density = np.clip(normal_field(rng, shape, log_uniform(rng, 20, 150)) + rng.uniform(-1.2, 0.8), 0.01, 1)
    spread_db = rng.uniform(3, 7)
    heights = from_db(rng.uniform(4, 12) + spread_db * rng.standard_normal((96, 96), np.float32))
    blocks = _plots(rng, heights * (rng.random((96, 96)) < rng.uniform(0.02, 0.3)), shape, (1.5, 7)) * density**2
    count = int(shape[0] * shape[1] * log_uniform(rng, 0.001, 0.06))
    rows, cols = rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)
    stands = rng.random(count) < density[rows, cols]
    blocks[rows[stands], cols[stands]] += from_db(rng.uniform(10, 18) + spread_db * rng.standard_normal(stands.sum()))
    return cv2.GaussianBlur(blocks, (0, 0), rng.uniform(0.5, 1.1))


def _plots(rng: Generator, values: NDArray, shape: Shape, side_px: tuple[float, float]) -> NDArray:
    """`values` laid out as a turned grid of rectangles."""
    angle, side = rng.uniform(0, math.pi), log_uniform(rng, *side_px)
    cos, sin, long_side = math.cos(angle), math.sin(angle), side * rng.uniform(1, 3)
    to_grid = np.array([[cos / side, sin / side, 0], [-sin / long_side, cos / long_side, 0]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, to_grid, shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP)
