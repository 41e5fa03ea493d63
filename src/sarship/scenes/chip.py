"""A `Chip`: the pixels around one ship, kept from the single pass over its scene."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sarship.scaling import Scaling
from sarship.scenes.window import Window

RIM_PX = 12  # of water on each side of the box, at least


@dataclass(frozen=True)
class Chip:
    window: Window  # in the scene
    codes: NDArray  # a byte a pixel, so that tens of thousands can be kept
    level: float  # the sea's amplitude

    @classmethod
    def cut(cls, amplitude: NDArray, place: Window, level: float, xyxy: NDArray, side: int) -> "Chip":
        """A square of `side` or more about the box `xyxy`, from `amplitude`, which lies at `place` in the scene."""
        xmin, ymin, xmax, ymax = xyxy.tolist()
        side = max(side, int(max(xmax - xmin, ymax - ymin)) + 2 * RIM_PX)
        left, top = int((xmin + xmax - side) / 2), int((ymin + ymax - side) / 2)
        window = Window(top, left, side, side).within(place)
        return cls(window, Scaling().codes(amplitude[window.moved(-place.top, -place.left).slices], level), level)

    def part(self, xyxy: NDArray, rim_px: int) -> tuple[NDArray, NDArray]:
        """The codes of a box of the scene with a rim around it, and the box in their pixels."""
        window = self.window
        xmin, ymin, xmax, ymax = xyxy.tolist()  # plain numbers are several times faster, for one box
        left, top = max(int(xmin) - rim_px, window.left), max(int(ymin) - rim_px, window.top)
        right, bottom = math.ceil(xmax) + rim_px, math.ceil(ymax) + rim_px
        codes = self.codes[top - window.top : bottom - window.top, left - window.left : right - window.left]
        return codes, np.array([xmin - left, ymin - top, xmax - left, ymax - top])


def over_sea(codes: NDArray) -> NDArray:
    """Amplitude as a multiple of the sea's."""
    return _AMPLITUDES[codes]


_AMPLITUDES = Scaling().relative_amplitudes()
