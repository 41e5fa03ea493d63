"""Simulated ports: quays, piers and basins, what stands on them, and the ships that lie at them."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.simulation.fields import Shape, from_db, log_uniform, normal_field
from sarship.simulation.land import coast, harbour_works, river_banks
from sarship.simulation.scatterers import Deck, Frame, fill, scatter

MOST_AGROUND = 0.06  # of a hull that may lie over land or another ship, as masts and cranes do
SHORTEST_MOORED_PX = 11  # a shorter ship cannot be told from its quay


def waterfront(rng: Generator, shape: Shape, ship_px: float) -> tuple[NDArray, float]:
    """Where the land is, as uint8 0 or 1, in a port built for ships of `ship_px`; and the angle of its quays."""
    middle, reach = np.array(shape[::-1]) / 2, float(max(shape))
    frame = Frame(middle + rng.normal(0, reach / 7, 2), rng.uniform(0, 2 * math.pi))
    kind = rng.random()
    if kind < 0.2:
        land = coast(rng, shape, rng.uniform(0.3, 0.75)) if kind < 0.08 else river_banks(rng, shape)
        return land | harbour_works(rng, land) * np.uint8(rng.random() < 0.5), frame.angle
    land = np.zeros(shape, np.uint8)
    banks = [frame]
    if kind < 0.55:
        across = frame.xy(0, -log_uniform(rng, 0.7, 5) * ship_px - 10)
        banks.append(Frame(across, frame.angle + math.pi + rng.normal(0, 0.15)))
    for bank in banks:
        fill(land, bank.rectangle(-reach, reach, 0, 2 * reach), 1)
        along = -reach
        while along < reach:
            along += _build(rng, land, Frame(bank.xy(along, 0), bank.angle), ship_px)
    return land, frame.angle


def _build(rng: Generator, land: NDArray, shore: Frame, ship_px: float) -> float:
    """One piece of a shore, which has the land on its positive side. Returns the length of shore that it takes."""
    kind, size = rng.random(), ship_px * log_uniform(rng, 0.6, 3)
    slanted = replace(shore, angle=shore.angle + rng.choice([0, rng.normal(0, 0.4)]))
    if kind < 0.3:  # a quay, set forward or back
        depth = rng.normal(0, 0.3) * ship_px
        fill(land, slanted.rectangle(0, 1.5 * size, depth, depth + size), 1)
        fill(land, slanted.rectangle(0, 1.5 * size, depth - size / 2, depth), 0)
        return 1.5 * size
    if kind < 0.65:  # a pier or a basin
        width, pier = ship_px * log_uniform(rng, 0.04, 0.9) + 1, rng.random() < 0.7
        width += 0.3 * ship_px * (not pier)
        fill(land, slanted.rectangle(0, width, *((-size, size / 2) if pier else (-size / 4, size))), pier)
        return width + ship_px * rng.uniform(0.4, 1.5)
    if kind < 0.78:  # a jetty on a stalk
        width, out = ship_px * rng.uniform(0.02, 0.08) + 0.5, ship_px * rng.uniform(0.15, 1)
        stalk = size * rng.choice([0, 0.5])
        fill(land, shore.rectangle(stalk, stalk + width, -out, 2), 1)
        fill(land, shore.rectangle(0, size, -out - width, -out), 1)
        return 1.3 * size
    return size


def furnish(rng: Generator, ground: NDArray, land: NDArray, angle: float, ship_px: float, level_db: float) -> None:
    """Add roads, sheds, stacks, tanks, cranes and quay walls to `ground`, of a brightness near `level_db`."""
    spots = np.argwhere(land[::4, ::4])[:, ::-1] * 4.0
    count = min(len(spots) * 16 / (0.5 * ship_px + 8) ** 2 * log_uniform(rng, 0.2, 2), land.size / 1600)
    for spot in rng.choice(spots, rng.poisson(count)) if len(spots) else ():
        frame = Frame(spot, angle + math.pi / 2 * rng.integers(4) + rng.normal(0, 0.5) * (rng.random() < 0.2))
        length = ship_px * log_uniform(rng, 0.2, 1.8) + 3
        _building(rng, ground, frame, length, length * log_uniform(rng, 0.12, 1) + 1, level_db + rng.normal(2, 4))
    wall = np.argwhere(land - cv2.erode(land, np.ones((3, 3))))
    patchy_db = rng.uniform(2, 8) * normal_field(rng, (land.shape[0], land.shape[1]), ship_px * rng.uniform(0.5, 3))
    scatter(rng, ground, wall[:, ::-1], level_db + rng.uniform(-16, 0) + patchy_db[tuple(wall.T)], rng.uniform(2, 7))
    for spot in rng.choice(wall, rng.poisson(len(wall) / ship_px * rng.uniform(0, 0.6))) if len(wall) else ():
        crane = spot[::-1] + rng.normal(0, ship_px * log_uniform(rng, 0.02, 0.1) + 0.3, (int(ship_px / 3) + 2, 2))
        scatter(rng, ground, crane, level_db + rng.uniform(-4, 10), 6)


def _building(rng: Generator, ground: NDArray, frame: Frame, length: float, width: float, level_db: float) -> None:
    kind, spread_db = rng.random(), rng.uniform(2, 7)
    along, across = np.arange(0, length, log_uniform(rng, 1, 4)), np.arange(0, width, log_uniform(rng, 2, 9))
    if kind < 0.15:  # a road or a railway
        fill(ground, frame.rectangle(-3 * length, 3 * length, 0, width / 4), rng.uniform(0.7, 2))
        xy, level_db = frame.xy(6 * along - 3 * length, 0), level_db - 4
    elif kind < 0.45:  # a shed shows the walls that face the radar, and a roof that may be darker than the sea
        fill(ground, frame.rectangle(0, length, 0, width), float(from_db(np.array(rng.random() * (level_db - 4)))))
        xy = np.vstack(
            [frame.xy(along, 0), frame.xy(0, np.arange(width)), frame.xy(along, width)[:: rng.integers(1, 9)]]
        )
    elif kind < 0.7:  # containers, cars or ribbed roofs
        xy = frame.xy(along, across[:, None]).reshape(-1, 2)
        xy = xy[rng.random(len(xy)) < rng.uniform(0.4, 1)]
    elif kind < 0.78:  # tanks
        turn = np.linspace(0, rng.uniform(3, 6.3), int(2 * width))
        ring = min(width, length / 3) / 2 * np.stack([np.cos(turn), np.sin(turn)], 1)
        xy = (frame.xy(np.arange(0, length, 1.3 * width), 0)[:, None] + ring).reshape(-1, 2)
    else:  # works
        xy = frame.xy(*rng.random((2, int(length * width * rng.uniform(0.05, 0.4)) + 1)) * [[length], [width]])
    scatter(rng, ground, xy, level_db, spread_db)


class Berths:
    """Finds room for ships on the water beside `land`."""

    def __init__(self, rng: Generator, land: NDArray, ship_px: float) -> None:
        self._rng, self._taken, self._ship_px = rng, land.copy(), ship_px
        self.decks: list[Deck] = []
        contours = cv2.findContours(land, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        self._shore = np.concatenate([np.empty((0, 2)), *(each[:, 0] + 0.5 for each in contours)])
        self._real = np.flatnonzero(((self._shore > 2) & (self._shore < np.array(land.shape[::-1]) - 2)).all(1))

    def moor(self, occupancy: float) -> None:
        """Try that many ships to each ship's length of shore: mostly alongside, some in rafts, some end on."""
        rng = self._rng
        for at in rng.choice(self._real, rng.poisson(occupancy * len(self._real) / self._ship_px)):
            deck = self._any_ship(SHORTEST_MOORED_PX)
            first, last = self._shore.take(
                [at - int(deck.length_px / 2.4), at + int(deck.length_px / 2.4)], 0, mode="wrap"
            )
            if not 0.6 < math.dist(first, last) / deck.length_px < 1.3:
                continue  # a corner
            quay = Frame((first + last) / 2, math.atan2(*(last - first)[::-1]))  # contours have the water on this side
            end_on = rng.random() < 0.08
            out = (deck.length_px if end_on else deck.beam_px) / 2 + rng.choice([0.5, 1.5, log_uniform(rng, 1, 9)])
            along = 0.0
            for _ in range(rng.choice([1, 2, 3, 4], p=[0.8, 0.13, 0.05, 0.02]) + end_on):
                heading = quay.angle + math.pi * (rng.integers(2) + end_on / 2) + rng.normal(0, 0.02)
                if not self._take(replace(deck, frame=Frame(quay.xy(along, out), heading))):
                    break
                step = deck.beam_px + log_uniform(rng, 1, 4)
                along, out = (
                    (along + step + 1, out) if end_on else (along + rng.normal(0, 0.1) * deck.length_px, out + step)
                )
                deck = replace(deck, length_px=deck.length_px * (1 if end_on else rng.uniform(0.7, 1.1)))

    def anchor(self, count: int) -> None:
        """Ships on the open water, which lie to one current."""
        rng, water = self._rng, np.argwhere(self._taken[::4, ::4] == 0)[:, ::-1] * 4.0
        heading, swing = rng.uniform(0, math.pi), log_uniform(rng, 0.1, 3)
        for spot in rng.choice(water, count) if len(water) else ():
            frame = Frame(spot + rng.uniform(0, 4, 2), rng.normal(heading, swing) + math.pi * rng.integers(2))
            self._take(replace(self._any_ship(6), frame=frame), clearance_px=2)

    def _any_ship(self, shortest_px: float) -> Deck:
        rng = self._rng
        length = max(self._ship_px * log_uniform(rng, 0.35, 1.4), shortest_px * rng.uniform(1, 1.4))
        slenderness = rng.uniform(2.4, 5) if length < 25 or rng.random() < 0.15 else rng.uniform(4, 7.5)
        return Deck(Frame(np.zeros(2), 0), length, length / slenderness, rng.uniform(0.05, 0.3))

    def _take(self, deck: Deck, clearance_px: float = 0) -> bool:
        room = replace(deck, length_px=deck.length_px + 2 * clearance_px, beam_px=deck.beam_px + 2 * clearance_px)
        outline = room.outline()
        (left, top), (right, bottom) = outline.min(0).clip(0).astype(int), (outline.max(0) + 1).clip(0).astype(int)
        taken = self._taken[top:bottom, left:right]
        if not taken.size:
            return False
        hull = np.zeros_like(taken)
        fill(hull, outline - [left, top], 1)
        if (taken & hull).sum() >= (MOST_AGROUND * hull.sum() if not clearance_px else 1):
            return False
        taken |= hull
        self.decks.append(deck)
        return True
