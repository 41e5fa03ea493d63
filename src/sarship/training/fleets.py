"""Ships put on the water of a training window: alone, side by side, in crowds and along the shore."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship import boxes
from sarship.scaling import peak_power
from sarship.simulation.fields import gamma_field, log_uniform
from sarship.simulation.ships import Echo, Hull, gain_for
from sarship.training.library import Library
from sarship.training.pane import Pane

# A ship stands at least this far over the brightest speckle in its window. Anything fainter would teach the network
# to report speckle: a scene has ten thousand windows, and their brightest is some 2.5 dB brighter still.
OVER_SEA_PEAK_DB = 2.9
# Shares of ships and their ranges of length in pixels: boats, Sentinel-1 ships, and ships at 3 m and at 1 m.
LENGTHS = ((0.13, 2.0, 6.0), (0.65, 5.0, 40.0), (0.16, 30.0, 110.0), (0.06, 100.0, 460.0))
SHIPS_A_MEGAPIXEL = (8, 130)
CROWD_SHARE = 0.09  # of windows: an anchorage looks much like a town, but for the water between its ships
MOST_IN_A_CROWD = 70
GLIMPSE_SHARE, GLIMPSES_A_MEGAPIXEL = 0.45, 45
GLIMPSE_LEVEL, GLIMPSE_PX = 0.22, 7  # of an echo's peak: what stands over the sea; and the least side of its box
HULL_LEVEL = 0.03  # of an echo's peak: where it is this bright, nothing else may lie

Group = list[tuple[Echo, NDArray]]  # each ship with its offset


def sea_peak_db(power: NDArray) -> float:
    """Of power whose median is 1."""
    return 10 * math.log10(max(peak_power(power), 1.5))


def random_echo(rng: Generator, length_px: float, contrast_db: float, library: Library) -> Echo:
    """A real ship at another size, or a simulated one."""
    if not library.ships or length_px < 5 or rng.random() < 0.5:
        return Hull.random(rng, length_px, contrast_db).echo(rng)
    real = library.ships[rng.integers(len(library.ships))]
    pane = Pane(real.power, real.xyxy[None], np.zeros(1, int)).turned(rng)
    zoom = min(length_px / boxes.sizes(real.xyxy).max(), 2.5)
    rows, cols = (max(round(each * zoom), 3) for each in pane.pixels.shape)
    power = cv2.resize(pane.pixels, (cols, rows), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    # 8 bits flattened its deck, so some of the range and the speckle are given back.
    power = power ** np.float32(rng.uniform(1, 1.8)) * gamma_field(rng, (rows, cols), log_uniform(rng, 1, 12), 2)
    return Echo.normalised(power, pane.xyxy[0] * np.tile(np.divide([cols, rows], pane.pixels.shape[::-1]), 2))


class Fleet:
    """Adds ships to `power`, whose sea has a median of 1, wherever `land` is 0."""

    def __init__(self, rng: Generator, power: NDArray, land: NDArray, peak_db: float, library: Library) -> None:
        self._rng, self._power, self._land, self._library = rng, power, land, library
        self._taken = cv2.dilate(land, np.ones((3, 3))).astype(np.float32)
        self._floor_db = peak_db + OVER_SEA_PEAK_DB
        self._boxes: list[NDArray] = []
        self.faintest_db = self._floor_db + 12

    @property
    def xyxy(self) -> NDArray:
        return np.array(self._boxes).reshape(-1, 4)

    def launch(self, crowd_share: float = CROWD_SHARE) -> "Fleet":
        rng = self._rng
        water = np.argwhere(self._land[::4, ::4] == 0)[:, ::-1] * 4.0
        if not len(water):
            return self
        if rng.random() < crowd_share:
            self._crowd(water)
        if self._land.any() and rng.random() < 0.5:
            self._along_the_shore()
        count = rng.poisson(len(water) * 16 / 1e6 * log_uniform(rng, *SHIPS_A_MEGAPIXEL)) if rng.random() < 0.85 else 0
        for at in rng.choice(water, count):
            _, low, high = LENGTHS[rng.choice(len(LENGTHS), p=[share for share, _, _ in LENGTHS])]
            length_px = min(log_uniform(rng, low, high), 1.1 * max(self._power.shape))
            least_db = self._floor_db + 4 * (length_px > 50)  # a long hull must show from end to end
            self._ship(
                at + rng.uniform(0, 4, 2),
                length_px,
                least_db + (rng.uniform(0, 5) if rng.random() < 0.4 else rng.uniform(3, 30)),
            )
        if rng.random() < GLIMPSE_SHARE:
            for at in rng.choice(water, rng.poisson(len(water) * 16 / 1e6 * GLIMPSES_A_MEGAPIXEL)):
                self._place([(_glimpse(rng, self._library), np.zeros(2))], at, self._floor_db + rng.uniform(0, 4))
        return self

    def _ship(self, at: NDArray, length_px: float, contrast_db: float) -> None:
        if length_px > 10 and self._rng.random() < 0.13:
            self._place(_side_by_side(self._rng, length_px, contrast_db + 4), at, contrast_db + 4)
        else:
            self._place([(random_echo(self._rng, length_px, contrast_db, self._library), np.zeros(2))], at, contrast_db)

    def _crowd(self, water: NDArray) -> None:
        """Ships of like size that swing to one tide, a length or two apart."""
        rng = self._rng
        length_px, contrast_db = log_uniform(rng, 6, 40), self._floor_db + rng.uniform(5, 24)
        area_each = (length_px * log_uniform(rng, 0.7, 2.5) + 4) ** 2
        nearest = np.argsort(np.square(water - rng.choice(water)).sum(1))
        count = min(int(len(water) * 16 / area_each), int(log_uniform(rng, 10, MOST_IN_A_CROWD)))
        kinds = [
            self._crowd_member(length_px, contrast_db, axis)
            for axis in rng.normal(rng.uniform(0, 360), log_uniform(rng, 5, 90), min(count, 12))
        ]
        for at in rng.choice(water[nearest[: int(count * area_each / 16) + 1]], count):
            self._place(
                [(kinds[rng.integers(len(kinds))], np.zeros(2))],
                at + rng.uniform(0, 4, 2),
                contrast_db + rng.uniform(-4, 4),
            )

    def _crowd_member(self, length_px: float, contrast_db: float, axis_deg: float) -> Echo:
        rng, length_px = self._rng, length_px * log_uniform(self._rng, 0.6, 1.4)
        if rng.random() < 0.6:
            return random_echo(rng, length_px, min(contrast_db, 22), self._library)
        return replace(Hull.random(rng, length_px, min(contrast_db, 22)), axis_deg=axis_deg).echo(rng)

    def _along_the_shore(self) -> None:
        """Ships that lie parallel to the shore, with a strip of water between, and outshine the land beside them."""
        rng = self._rng
        distance = cv2.distanceTransform(1 - self._land, cv2.DIST_L2, 3)
        for _ in range(rng.integers(1, 4 + self._power.size // 40_000)):
            hull = Hull.random(rng, log_uniform(rng, 10, 90), 18)
            spots = np.argwhere(np.abs(distance[8:-8:2, 8:-8:2] - hull.width_px / 2 - rng.uniform(2.5, 8)) < 1) * 2 + 8
            if len(spots):
                row, col = spots[rng.integers(len(spots))]
                seaward = (
                    distance[row + 4, col] - distance[row - 4, col],
                    distance[row, col + 4] - distance[row, col - 4],
                )
                near = self._power[max(row - 24, 0) : row + 24, max(col - 24, 0) : col + 24]
                contrast_db = max(
                    10 * math.log10(np.quantile(near[::2, ::2], 0.97) + 1) + 4, self._floor_db + 4
                ) + rng.uniform(0, 12)
                echo = replace(hull, axis_deg=math.degrees(math.atan2(*seaward))).echo(rng)
                self._place([(echo, np.zeros(2))], np.array([col, row]), contrast_db, gap_px=0)

    def _place(self, group: Group, at: NDArray, contrast_db: float, gap_px: int = 2) -> None:
        """Add the group if no hull of it would touch land or another ship."""
        reach = np.max([boxes.sizes(echo.xyxy) / 2 + np.abs(offset) for echo, offset in group], 0) + gap_px + 1
        left, top, right, bottom = np.concatenate([at - reach, at + reach]).clip(0).astype(int)
        taken = self._taken[top:bottom, left:right]
        if not taken.size:
            return
        hulls: NDArray = np.zeros_like(taken)
        for echo, offset in group:
            echo.add_to(hulls, at + offset - [left, top], 1)
        hulls = cv2.dilate((hulls > HULL_LEVEL).view(np.uint8), np.ones((2 * gap_px + 1,) * 2))
        if taken[hulls > 0].any() or any(_holds(box, at) for box in self._boxes):
            return
        taken += hulls
        self.faintest_db = min(self.faintest_db, contrast_db)
        for echo, offset in group:
            self._boxes.append(echo.add_to(self._power, at + offset, gain_for(contrast_db, 1)))
            contrast_db += self._rng.uniform(-4, 2)


def _glimpse(rng: Generator, library: Library) -> Echo:
    """A faint ship as real ones are: its brightest part stands over the sea, and the rest of its hull is lost."""
    hull = random_echo(rng, log_uniform(rng, 6, 30), 24, library)
    power = hull.power * gamma_field(rng, (hull.power.shape[0], hull.power.shape[1]), 1, rng.uniform(2, 5))
    power = Echo.normalised(power ** np.float32(rng.uniform(1, 1.5)), hull.xyxy).power
    rows, cols = np.nonzero(cv2.blur(power, (3, 3)) > GLIMPSE_LEVEL)
    if not len(rows):
        return hull
    seen = np.array([cols.min(), rows.min(), cols.max() + 1, rows.max() + 1])
    # No one could box so little to a pixel, and a box that cannot be learned would hold the ship's score down.
    half = np.maximum(boxes.sizes(seen) + 2, GLIMPSE_PX) / 2
    return Echo(power, np.concatenate([boxes.centres(seen) - half, boxes.centres(seen) + half]))


def _holds(xyxy: NDArray, point: NDArray) -> bool:
    return bool(xyxy[0] <= point[0] <= xyxy[2] and xyxy[1] <= point[1] <= xyxy[3])


def _side_by_side(rng: Generator, length_px: float, contrast_db: float) -> Group:
    """A ship, and another alongside or a boat near it."""
    ship = replace(Hull.random(rng, length_px, min(contrast_db, 18)), blur_px=rng.uniform(0.2, 0.7))
    if length_px > 30 and rng.random() < 0.5:
        other, gap_px = Hull.random(rng, rng.uniform(4, length_px / 4), 12), length_px * rng.uniform(0.1, 0.3)
        beam_px = other.length_px
    else:
        other = replace(ship, length_px=length_px * rng.choice([1, rng.uniform(0.6, 1)]))
        gap_px, beam_px = log_uniform(rng, 1.5, 6) + (ship.blur_px > 0.5), other.width_px
    angle = math.radians(ship.axis_deg)
    abeam, ahead = np.array([math.cos(angle), math.sin(angle)]), np.array([math.sin(angle), -math.cos(angle)])
    offset = abeam * ((ship.width_px + beam_px) / 2 + gap_px) + ahead * length_px * rng.normal(0, 0.08)
    return [(ship.echo(rng), np.zeros(2)), (other.echo(rng), offset)]


def with_more_ships(rng: Generator, pane: Pane, level: float, library: Library) -> Pane:
    """A real pane with ships added on its open water."""
    power = np.square(pane.pixels / np.float32(level), dtype=np.float32)
    busy = ((cv2.blur(power, (7, 7)) > 3) | (pane.pixels == 0)).view(np.uint8)
    for left, top, right, bottom in pane.xyxy.astype(int):
        busy[top : bottom + 1, left : right + 1] = 1
    # Dark fields and shadows are narrow; water is wide.
    land = cv2.morphologyEx(busy, cv2.MORPH_CLOSE, np.ones((25, 25)))
    if land.mean() > 0.9:
        return pane
    typical = max(float(np.median(power[land == 0])), 0.7)
    power /= typical
    fleet = Fleet(rng, power, land, max(sea_peak_db(power * (1 - land)), 7), library).launch(crowd_share=0.3)
    amplitude = np.sqrt(power * typical) * np.float32(level)
    pixels = cv2.convertScaleAbs(amplitude) if pane.pixels.dtype == np.uint8 else amplitude
    class_id = np.concatenate([pane.class_id, np.zeros(len(fleet.xyxy), int)])
    return Pane(pixels, np.concatenate([pane.xyxy, fleet.xyxy]), class_id).cut(0, 0, *pixels.shape)
