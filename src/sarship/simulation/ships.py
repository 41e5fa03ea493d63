"""Simulated ships."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from sarship import boxes
from sarship.scaling import peak_power
from sarship.simulation.fields import gamma_field, log_uniform, normal_field

SIDELOBE_PX = 60  # how far a cross is drawn


@dataclass(frozen=True)
class Echo:
    """One ship's power, whose largest 2 x 2 mean is 1, with the box of its hull."""

    power: NDArray
    xyxy: NDArray

    @classmethod
    def normalised(cls, power: NDArray, xyxy: NDArray) -> "Echo":
        return cls(power / max(peak_power(power), 1e-20), xyxy)

    def add_to(self, power: NDArray, colrow: ArrayLike, gain: float) -> NDArray:
        """Add the echo, times `gain`, centred within half a pixel of `colrow`. Returns its box there."""
        left, top = np.rint(np.asarray(colrow) - boxes.centres(self.xyxy)).astype(int).tolist()
        target = power[
            max(top, 0) : max(top + self.power.shape[0], 0), max(left, 0) : max(left + self.power.shape[1], 0)
        ]
        target += np.float32(gain) * self.power[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
        return boxes.shifted(self.xyxy, left, top)


@dataclass(frozen=True)
class Hull:
    length_px: float
    width_px: float
    axis_deg: float  # clockwise from up
    taper: float = 0.25  # the share of the length over which the bow narrows
    blur_px: float = 0.7
    looks: float = 3.0  # of the speckle on its deck
    structure_db: float = 2.5  # spread of brightness along the deck
    glints: int = 0  # strong point scatterers,
    glint_db: float = 10.0  # their height over the deck,
    sidelobes_db: float = -25.0  # and the start of their crosses under their peaks

    @classmethod
    def random(cls, rng: Generator, length_px: float, contrast_db: float) -> "Hull":
        """Any sort of ship whose whole deck shows above the sea at `contrast_db`."""
        plain = rng.random() < 0.15
        headroom_db = max(contrast_db - 12, 0)
        return cls(
            length_px=length_px,
            width_px=max(length_px / rng.uniform(3, 8), min(rng.uniform(1, 4.5), length_px)),
            axis_deg=rng.uniform(0, 360) if rng.random() < 0.85 else 90.0 * rng.integers(4),
            taper=rng.uniform(0, 0.4) if rng.random() < 0.75 else 0.0,
            blur_px=rng.uniform(0.2, 0.6) if plain else rng.uniform(0.4, 1.2),
            looks=log_uniform(rng, 3, 300) if plain else log_uniform(rng, 1, 8),
            structure_db=0.0 if plain else rng.uniform(0, 1.5 + min(headroom_db / 4, 3.5)),
            glints=0 if plain or headroom_db < 3 else int(rng.integers(0, 4)),
            glint_db=rng.uniform(0, min(headroom_db, 25)),
            sidelobes_db=rng.uniform(-30, -10),
        )

    def echo(self, rng: Generator) -> Echo:
        angle = math.radians(self.axis_deg)
        ahead = np.array([math.sin(angle), -math.cos(angle)], np.float32)
        abeam = np.array([-ahead[1], ahead[0]])
        half_length, half_width = self.length_px / 2, self.width_px / 2
        reach = np.abs(ahead) * half_length + np.abs(abeam) * half_width
        cols, rows = (2 * np.ceil(reach + 4 + SIDELOBE_PX * (self.glints > 0))).astype(int).tolist()
        centre = np.array([cols, rows]) / 2 + rng.uniform(-0.5, 0.5, 2)
        left, top = (centre - reach - 4).clip(0).astype(int).tolist()
        deck_area = np.s_[top : rows - top, left : cols - left]
        x = (np.arange(cols)[deck_area[1]] + 0.5 - centre[0]).astype(np.float32)
        y = (np.arange(rows)[deck_area[0], None] + 0.5 - centre[1]).astype(np.float32)
        along, across = x * ahead[0] + y * ahead[1], x * abeam[0] + y * abeam[1]
        bow = np.clip((half_length - along) / max(self.taper * self.length_px, 1e-3), 0.05, 1)
        beam = half_width * np.sqrt(bow)
        deck = np.clip(beam - np.abs(across) + 0.5, 0, 1) * np.clip(half_length - np.abs(along) + 0.5, 0, 1)
        covered_y, covered_x = np.nonzero(deck >= 0.5 * deck.max())

        structure = normal_field(rng, deck.shape, max(self.width_px * rng.uniform(0.3, 1.2), 2))
        deck *= np.exp(structure.clip(-1.5, 2.5) * np.float32(self.structure_db * math.log(10) / 10))
        power = np.zeros((rows, cols), np.float32)
        power[deck_area] = deck * gamma_field(rng, deck.shape, self.looks, rng.uniform(1, 2.5))
        for spot in rng.integers(len(covered_x), size=self.glints):
            self._glint(rng, power, top + int(covered_y[spot]), left + int(covered_x[spot]))
        power = cv2.GaussianBlur(power, (0, 0), self.blur_px)

        # People draw a box around the glow of a hull, which reaches about a blur's width past it.
        xyxy = np.array([covered_x.min(), covered_y.min(), covered_x.max() + 1, covered_y.max() + 1], float)
        return Echo.normalised(power, boxes.shifted(xyxy, left, top) + self.blur_px * np.array([-1, -1, 1, 1]))

    def _glint(self, rng: Generator, power: NDArray, row: int, col: int) -> None:
        peak = 4 * 10 ** (self.glint_db * rng.uniform(0.5, 1) / 10)
        for line, at in ((power[row], col), (power[:, col], row)):
            distance = np.abs(np.arange(len(line)) - at)
            lobes = 1 + rng.uniform(0, 1) * np.cos(distance * rng.uniform(1, 3))
            decay = (1 + distance / 3) ** -rng.uniform(1, 2) * np.clip(1 - distance / SIDELOBE_PX, 0, 1)
            line += peak * 10 ** ((self.sidelobes_db + rng.uniform(-3, 3)) / 10) * lobes * decay
        power[row, col] += peak


def gain_for(contrast_db: float, sea_median: float) -> float:
    """The gain at which an `Echo` on the sea has `contrast_db`: the peak of the 2 x 2 mean over the sea's median."""
    return sea_median * max(10 ** (contrast_db / 10) - 1, 0)
