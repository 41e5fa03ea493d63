"""Simulated training windows, for what labelled sets lack: faint and tiny ships, rough empty sea, and land."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.scaling import Scaling, block_means
from sarship.simulation.fields import fractal_field, from_db, log_uniform
from sarship.simulation.land import coast, countryside, harbour_works, river_banks, towns
from sarship.simulation.sea import Sea, wide_slick
from sarship.simulation.ships import gain_for
from sarship.training.fleets import Fleet, random_echo, sea_peak_db
from sarship.training.library import PATCH_PX, Library
from sarship.training.pane import Pane
from sarship.training.tones import encoded, rendered

RUGGED_DB = 2.8  # on land smoother than this, a bright spot could not be told from a ship on rough sea
LAND_SHARE, SLICK_SHARE = 0.42, 0.12  # of windows


def simulated_window(rng: Generator, side: int, library: Library, scaling: Scaling) -> Pane:
    made = side if rng.random() < 0.85 else int(side * rng.uniform(0.6, 1.2))  # then resampled, as by geocoding
    sea = Sea.random(rng)
    speckle = sea.speckle(rng, (made, made))
    real = library.water and rng.random() < 0.2
    power = _mirrored(rng, library.water, made) if real else sea.backscatter(rng, (made, made)) * speckle
    if slick := rng.random() < SLICK_SHARE:
        power *= wide_slick(rng, (made, made))
    power /= np.median(power[::4, ::4]) + 1e-9
    peak_db = sea_peak_db(power)

    land = np.zeros(power.shape, np.uint8)
    if rng.random() < LAND_SHARE * (1 - 0.7 * slick):
        land = _add_land(rng, power, speckle, library)
    fleet = Fleet(rng, power, land, peak_db, library).launch()

    if rng.random() < 0.06:  # thermal noise taken off, which leaves much of the sea at nothing
        power = np.maximum(power - np.float32(rng.uniform(0.2, 1)), 1e-6)
    pane = (
        Pane(np.sqrt(power), fleet.xyxy, np.zeros(len(fleet.xyxy), int)).cut(0, 0, made, made).resized(rng, side, side)
    )
    if rng.random() < 0.45:
        pane = replace(pane, pixels=rendered(rng, pane.pixels, (peak_db, fleet.faintest_db)))
    return encoded(rng, pane, scaling)


def _patch_power(rng: Generator, patches: list[NDArray], nth: int) -> NDArray:
    patch = np.rot90(patches[nth % len(patches)], int(rng.integers(4))).astype(np.float32)
    return np.square(patch / (np.median(patch[::4, ::4]) + np.float32(1e-12)))


def _mirrored(rng: Generator, patches: list[NDArray], side: int) -> NDArray:
    power = _patch_power(rng, patches, int(rng.integers(len(patches))))
    rest = max(side - PATCH_PX, 0)
    return cv2.copyMakeBorder(power, 0, rest, 0, rest, cv2.BORDER_REFLECT_101)[:side, :side].copy()


def quilt(rng: Generator, patches: list[NDArray], side: int) -> NDArray:
    """Real land of any size, from patches that lie near one another in the list, and so mostly in one image."""
    zoom = 1.0 if rng.random() < 0.4 else log_uniform(rng, 0.5, 1.4)
    count, first = math.ceil(side / zoom / PATCH_PX), int(rng.integers(len(patches)))
    whole = np.block(
        [[_patch_power(rng, patches, first + int(rng.integers(12))) for _ in range(count)] for _ in range(count)]
    )
    size = max(round(count * PATCH_PX * zoom), side)
    return cv2.resize(whole, (size, size))[:side, :side] ** np.float32(rng.uniform(0.8, 1.6))


def _add_land(rng: Generator, power: NDArray, speckle: NDArray, library: Library) -> NDArray:
    """Lay land over part or all of the sea. Returns where."""
    side, shape = len(power), (len(power), len(power))
    kind = rng.random()
    land = (
        np.ones(shape, np.uint8)
        if kind < 0.25
        else river_banks(rng, shape)
        if kind < 0.4
        else coast(rng, shape, rng.uniform(0.05, 0.9))
    )
    if library.land and rng.random() < 0.55:
        ground = quilt(rng, library.land, side) * from_db(rng.uniform(0, 3) * fractal_field(rng, shape, 100, 0.6, 12))
    else:
        ground = countryside(rng, shape)
    if rng.random() < 0.65:
        ground += towns(rng, shape)
    if rng.random() < 0.6:  # quays, moles and cliffs are brighter than the land behind them, in patches
        works = harbour_works(rng, land) if rng.random() < 0.8 else np.zeros_like(land)
        rim = works | (land - cv2.erode(land, np.ones((3, 3)), iterations=int(rng.integers(1, 4))))
        ground += rim * from_db(rng.uniform(-2, 9) + rng.uniform(1, 5) * fractal_field(rng, shape, 40, 0.9, 3))
        land |= works
    ground *= np.float32(10 ** (rng.uniform(1, 17) / 10))
    inland = np.argwhere(cv2.erode(land[::8, ::8], np.ones((7, 7)))) * 8
    for row, col in rng.permutation(inland)[: rng.poisson(side**2 / 30_000)]:  # sheds and plants that look like ships
        contrast_db = rng.uniform(8, 26)
        around = block_means(ground[max(row - 24, 0) : row + 24, max(col - 24, 0) : col + 24], 4)
        if np.std(10 * np.log10(around + 1e-6)) > RUGGED_DB:
            gain = gain_for(contrast_db, float(np.median(around)))
            random_echo(rng, log_uniform(rng, 3, 30), contrast_db, library).add_to(ground, (col, row), gain)
    cover = cv2.GaussianBlur(land.astype(np.float32), (0, 0), 0.6)
    power += cover * (ground * speckle - power)
    np.maximum(power, 0, out=power)
    return land
