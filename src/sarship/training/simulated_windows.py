"""Simulated training windows, for what labelled sets lack: faint and tiny ships, rough empty sea, and land."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship import boxes
from sarship.scaling import Scaling, block_means, peak_power
from sarship.simulation.fields import fractal_field, from_db, gamma_field, log_uniform
from sarship.simulation.land import coast, countryside, harbour_works, towns
from sarship.simulation.sea import Sea
from sarship.simulation.ships import Echo, Hull, gain_for
from sarship.training.library import PATCH_PX, Library
from sarship.training.pane import Pane
from sarship.training.tones import encoded, rendered

# A ship stands at least this far over the brightest speckle in its window. Anything fainter would teach the network
# to report speckle: a scene has ten thousand windows, and their brightest is some 2.5 dB brighter still.
OVER_SEA_PEAK_DB = 2.8
# Shares of ships and their ranges of length in pixels: boats, Sentinel-1 ships, and ships at 3 m and at 1 m.
LENGTHS = ((0.13, 2.0, 6.0), (0.65, 5.0, 40.0), (0.16, 30.0, 110.0), (0.06, 100.0, 460.0))
RUGGED_DB = 2.8  # on land smoother than this, a bright spot could not be told from a ship on rough sea
LAND_SHARE = 0.42  # of windows
SHIPS_A_MEGAPIXEL = (8, 130)


def simulated_window(rng: Generator, side: int, library: Library, scaling: Scaling) -> Pane:
    made = side if rng.random() < 0.85 else int(side * rng.uniform(0.6, 1.2))  # then resampled, as by geocoding
    sea = Sea.random(rng)
    speckle = sea.speckle(rng, (made, made))
    real = library.water and rng.random() < 0.2
    power = _mirrored(rng, library.water, made) if real else sea.backscatter(rng, (made, made)) * speckle
    power /= np.median(power[::4, ::4]) + 1e-9
    sea_peak_db = 10 * math.log10(max(peak_power(power), 1.5))

    land = np.zeros(power.shape, np.uint8)
    if rng.random() < LAND_SHARE:
        land = _add_land(rng, power, speckle, library)
    xyxy, faintest_db = _add_ships(rng, power, land, sea_peak_db + OVER_SEA_PEAK_DB, library)

    if rng.random() < 0.06:  # thermal noise taken off, which leaves much of the sea at nothing
        power = np.maximum(power - np.float32(rng.uniform(0.2, 1)), 1e-6)
    pane = Pane(np.sqrt(power), xyxy, np.zeros(len(xyxy), int)).cut(0, 0, made, made).resized(rng, side, side)
    if rng.random() < 0.45:
        pane = replace(pane, pixels=rendered(rng, pane.pixels, (sea_peak_db, faintest_db)))
    return encoded(rng, pane, scaling)


def _patch_power(rng: Generator, patches: list[NDArray], nth: int) -> NDArray:
    patch = np.rot90(patches[nth % len(patches)], rng.integers(4)).astype(np.float32)
    return np.square(patch / (np.median(patch[::4, ::4]) + np.float32(1e-12)))


def _mirrored(rng: Generator, patches: list[NDArray], side: int) -> NDArray:
    power = _patch_power(rng, patches, int(rng.integers(len(patches))))
    rest = max(side - PATCH_PX, 0)
    return cv2.copyMakeBorder(power, 0, rest, 0, rest, cv2.BORDER_REFLECT_101)[:side, :side].copy()


def _quilt(rng: Generator, patches: list[NDArray], side: int) -> NDArray:
    """Real land of any size, from patches that lie near one another in the list, and so mostly in one image."""
    zoom = 1.0 if rng.random() < 0.4 else log_uniform(rng, 0.5, 1.4)
    count, first = math.ceil(side / zoom / PATCH_PX), int(rng.integers(len(patches)))
    quilt = np.block(
        [[_patch_power(rng, patches, first + int(rng.integers(12))) for _ in range(count)] for _ in range(count)]
    )
    size = max(round(count * PATCH_PX * zoom), side)
    return cv2.resize(quilt, (size, size))[:side, :side] ** np.float32(rng.uniform(0.8, 1.6))


def _add_land(rng: Generator, power: NDArray, speckle: NDArray, library: Library) -> NDArray:
    """Lay land over part or all of the sea. Returns where."""
    side, shape = len(power), (len(power), len(power))
    land = np.ones(shape, np.uint8) if rng.random() < 0.3 else coast(rng, shape, rng.uniform(0.05, 0.9))
    if library.land and rng.random() < 0.55:
        ground = _quilt(rng, library.land, side) * from_db(rng.uniform(0, 3) * fractal_field(rng, shape, 100, 0.6, 12))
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
            _echo(rng, log_uniform(rng, 3, 30), contrast_db, library).add_to(ground, col, row, gain)
    cover = cv2.GaussianBlur(land.astype(np.float32), (0, 0), 0.6)
    power += cover * (ground * speckle - power)
    np.maximum(power, 0, out=power)
    return land


def _add_ships(
    rng: Generator, power: NDArray, land: NDArray, floor_db: float, library: Library
) -> tuple[NDArray, float]:
    """Put ships on the open water. Returns their boxes, and the lowest contrast among them."""
    side = len(power)
    taken = cv2.dilate(land, np.ones((5, 5)))
    count = rng.poisson(side**2 / 1e6 * log_uniform(rng, *SHIPS_A_MEGAPIXEL)) if rng.random() < 0.85 else 0
    found, faintest_db = [], floor_db + 12
    for _ in range(count):
        _, low, high = LENGTHS[rng.choice(len(LENGTHS), p=[share for share, _, _ in LENGTHS])]
        length_px = min(log_uniform(rng, low, high), 1.1 * side)
        least_db = floor_db + 4 * (length_px > 50)  # a long hull must show from end to end
        contrast_db = least_db + (rng.uniform(0, 5) if rng.random() < 0.4 else rng.uniform(3, 30))
        if length_px > 10 and rng.random() < 0.13:
            contrast_db += 4
            group = _side_by_side(rng, length_px, contrast_db)
        else:
            group = [(_echo(rng, length_px, contrast_db, library), np.zeros(2))]
        at = rng.uniform(0, side, 2)
        reach = np.max([boxes.sizes(echo.xyxy) / 2 + np.abs(offset) for echo, offset in group], 0) + 3
        left, top, right, bottom = np.concatenate([at - reach, at + reach]).clip(0).astype(int)
        if taken[top:bottom, left:right].any():
            continue
        taken[top:bottom, left:right] = 1
        faintest_db = min(faintest_db, contrast_db)
        for echo, offset in group:
            found.append(echo.add_to(power, *(at + offset), gain_for(contrast_db, 1)))
            contrast_db += rng.uniform(-4, 2)
    return np.array(found).reshape(-1, 4), faintest_db


def _side_by_side(rng: Generator, length_px: float, contrast_db: float) -> list[tuple[Echo, NDArray]]:
    """A ship, and another alongside or a boat near it, each with its offset."""
    ship = replace(Hull.random(rng, length_px, min(contrast_db, 18)), blur_px=rng.uniform(0.2, 0.7))
    if length_px > 30 and rng.random() < 0.5:
        other, gap_px = Hull.random(rng, rng.uniform(4, length_px / 4), 12), length_px * rng.uniform(0.1, 0.3)
        beam_px = other.length_px
    else:
        other, gap_px = (
            replace(ship, length_px=length_px * rng.uniform(0.6, 1)),
            rng.uniform(2, 6) + (ship.blur_px > 0.5),
        )
        beam_px = other.width_px
    angle = math.radians(ship.axis_deg)
    abeam, ahead = np.array([math.cos(angle), math.sin(angle)]), np.array([math.sin(angle), -math.cos(angle)])
    offset = abeam * ((ship.width_px + beam_px) / 2 + gap_px) + ahead * length_px * rng.normal(0, 0.1)
    return [(ship.echo(rng), np.zeros(2)), (other.echo(rng), offset)]


def _echo(rng: Generator, length_px: float, contrast_db: float, library: Library) -> Echo:
    """A real ship at another size, or a simulated one."""
    if not library.ships or length_px < 5 or rng.random() < 0.55:
        return Hull.random(rng, length_px, contrast_db).echo(rng)
    real = library.ships[rng.integers(len(library.ships))]
    pane = Pane(real.power, real.xyxy[None], np.zeros(1, int)).turned(rng)
    zoom = min(length_px / boxes.sizes(real.xyxy).max(), 2.5)
    rows, cols = (max(round(each * zoom), 3) for each in pane.pixels.shape)
    power = cv2.resize(pane.pixels, (cols, rows), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    # 8 bits flattened its deck, so some of the range and the speckle are given back.
    power = power ** np.float32(rng.uniform(1, 1.6)) * gamma_field(rng, (rows, cols), log_uniform(rng, 1.5, 12), 2)
    return Echo.normalised(power, pane.xyxy[0] * np.tile(np.divide([cols, rows], pane.pixels.shape[::-1]), 2))
