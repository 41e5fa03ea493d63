"""A `Chip`: the pixels around one ship, kept from the single pass over its scene."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sarship import boxes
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
        side = max(side, int(boxes.sizes(xyxy).max()) + 2 * RIM_PX)
        left, top = (boxes.centres(xyxy) - side / 2).astype(int).tolist()
        window = Window(top, left, side, side).within(place)
        return cls(window, Scaling().codes(amplitude[window.moved(-place.top, -place.left).slices], level), level)

    def part(self, xyxy: NDArray, rim_px: int) -> tuple[NDArray, NDArray]:
        """The codes of a box of the scene with a rim around it, and the box in their pixels."""
        xyxy = boxes.shifted(xyxy, -self.window.left, -self.window.top)
        left, top = (max(int(edge) - rim_px, 0) for edge in xyxy[:2])
        right, bottom = (int(np.ceil(edge)) + rim_px for edge in xyxy[2:])
        return self.codes[top:bottom, left:right], boxes.shifted(xyxy, -left, -top)


def over_sea(codes: NDArray) -> NDArray:
    """Amplitude as a multiple of the sea's."""
    return _AMPLITUDES[codes]


_AMPLITUDES = Scaling().relative_amplitudes()
