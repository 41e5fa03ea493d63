"""Training windows of ports, for what labelled sets have few of: ships at quays, among things that look like ships."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.datasets.outlines import bounds_of
from sarship.scaling import Scaling
from sarship.simulation.fields import Shape, fractal_field, from_db, gamma_field, log_uniform
from sarship.simulation.land import countryside, towns
from sarship.simulation.ports import Berths, furnish, waterfront
from sarship.simulation.scatterers import imaged, scatter
from sarship.training.library import Library
from sarship.training.pane import Pane
from sarship.training.simulated_windows import quilt
from sarship.training.tones import encoded, rendered, to_8_bits

INLAND_SHARE, OFFSHORE_SHARE = 0.12, 0.15  # of windows
# Sentinel-1's looks. Among such pixels a ghost cannot be told from a faint ship, nor most moored ships from quays.
COARSE = 4
GLOW_PX = 0.8  # how far past its hull a ship's box reaches
LEAST_DECK_DB = 11.0  # over the sea


def port_window(rng: Generator, side: int, library: Library, scaling: Scaling) -> Pane:
    shape, looks, steel_db = (side, side), int(rng.choice([1, 2, COARSE], p=[0.52, 0.18, 0.3])), rng.uniform(15, 27)
    ship_px = log_uniform(rng, *((9, 40) if looks == COARSE else (16, 110) if rng.random() < 0.85 else (110, 330)))
    ship_px = min(ship_px, 0.8 * side)
    land, angle = waterfront(rng, shape, ship_px)
    if (kind := rng.random()) < INLAND_SHARE + OFFSHORE_SHARE:
        land[:] = kind < INLAND_SHARE
    field = gamma_field(rng, shape, log_uniform(rng, 8, 200), log_uniform(rng, 5, 40))
    field *= from_db(rng.uniform(0, 1.5) * fractal_field(rng, shape, 200, 0.5, 16))
    if land.any():
        ground = _ground(rng, side, library, ship_px, steel_db)
        furnish(rng, ground, land, angle, ship_px, steel_db)
        field += ground * cv2.dilate(land, np.ones((2, 2)))
    xyxy = _add_ships(rng, field, land, ship_px, steel_db, busy=looks != COARSE)
    if looks != COARSE and rng.random() < 0.7:
        field += _ghosts(rng, shape)
    pane = Pane(_recorded(rng, field, looks), xyxy, np.zeros(len(xyxy), int)).cut(0, 0, side, side)
    return encoded(rng, pane, scaling)


def _ground(rng: Generator, side: int, library: Library, ship_px: float, steel_db: float) -> NDArray:
    """Paved ground is as dark as water, so a town on it looks much like an anchorage."""
    ground = quilt(rng, library.land, side) if library.land and rng.random() < 0.5 else countryside(rng, (side, side))
    ground *= np.float32(10 ** (rng.uniform(-2, 0.5 * steel_db) / 10))
    for zoom in (1, max(ship_px / log_uniform(rng, 10, 30), 1)):
        if rng.random() < 0.5:
            town = cv2.resize(towns(rng, (int(side / zoom) + 1,) * 2), (side, side))
            ground += town * np.float32(10 ** ((steel_db - rng.uniform(6, 22)) / 10))
    spread_db = rng.uniform(2, 8)  # which breaks it into points
    return ground * from_db(spread_db * rng.standard_normal(ground.shape, np.float32) - np.float32(spread_db**2 / 10))


def _add_ships(
    rng: Generator, field: NDArray, land: NDArray, ship_px: float, steel_db: float, *, busy: bool
) -> NDArray:
    """Returns their boxes. Each is at least about as bright as what lies around it."""
    berths = Berths(rng, land, ship_px)
    berths.moor(log_uniform(rng, 0.1, 1.5) * (1 if busy else 0.15))
    crowd = min((land == 0).sum() / ship_px**2 * rng.uniform(0.2, 1), 50)
    berths.anchor(rng.poisson(crowd if rng.random() < (0.18 if busy else 0.06) else land.size / 50_000))
    around_db = 10 * np.log10(cv2.blur(np.sqrt(field[::2, ::2]), (int(ship_px / 4) + 2,) * 2) ** 2 + 1)
    for deck in berths.decks:
        col, row = (deck.frame.origin // 2).clip(0, np.array(around_db.shape[::-1]) - 1).astype(int)
        deck.draw(rng, field, max(steel_db + rng.normal(0, 3), around_db[row, col] + 4, LEAST_DECK_DB))
    outlines = np.array([deck.outline() for deck in berths.decks]).reshape(-1, 8, 2)
    return bounds_of(outlines) + GLOW_PX * np.array([-1, -1, 1, 1])


def _ghosts(rng: Generator, shape: Shape) -> NDArray:
    """Azimuth ambiguities: faint copies of bright things far along the track, smeared along it."""
    points = np.zeros(shape, np.float32)
    for middle in rng.random((rng.poisson(points.size / 16_000) + 1, 2)) * shape[::-1]:
        scatter(rng, points, middle + rng.normal(0, log_uniform(rng, 0.5, 6), (int(log_uniform(rng, 1, 9)), 2)), 0, 2)
    smeared = cv2.GaussianBlur(points, (0, 0), sigmaX=log_uniform(rng, 2, 8), sigmaY=rng.uniform(0.4, 1.2))
    return smeared * np.float32(10 ** rng.uniform(0.8, 1.9) / (smeared.max() + 1e-6))


def _recorded(rng: Generator, field: NDArray, looks: int) -> NDArray:
    """Amplitude, or a picture of it, from reflectivity whose sea is near 1."""
    amplitude = np.sqrt(imaged(rng, field, looks, log_uniform(rng, 1.1, 2.6)))
    kind = rng.random()
    if kind < 0.5:
        return to_8_bits(amplitude * np.float32(log_uniform(rng, 9, 45)))
    return rendered(rng, amplitude, (11, 18)) if kind < 0.65 else amplitude
