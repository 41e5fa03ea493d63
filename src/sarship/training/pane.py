"""A `Pane`: labelled pixels on their way into a training window."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship import boxes

VISIBLE_SHARE = 0.25  # a ship with less than this in view is not asked for
SMALLEST_SIDE_PX = 1.0


@dataclass(frozen=True)
class Pane:
    pixels: NDArray
    xyxy: NDArray
    class_id: NDArray

    def keeping(self, which: NDArray) -> "Pane":
        return replace(self, xyxy=self.xyxy[which], class_id=self.class_id[which])

    def cut(self, top: int, left: int, height: int, width: int) -> "Pane":
        pixels = self.pixels[top : top + height, left : left + width]
        xyxy = boxes.clipped(boxes.shifted(self.xyxy, -left, -top), pixels.shape[1], pixels.shape[0])
        visible = (boxes.areas(xyxy) >= VISIBLE_SHARE * boxes.areas(self.xyxy)) & (
            boxes.sizes(xyxy) >= SMALLEST_SIDE_PX
        ).all(1)
        return Pane(pixels, xyxy, self.class_id).keeping(visible)

    def resized(self, rng: Generator, height: int, width: int) -> "Pane":
        """By any of the methods that users' software resamples with."""
        rows, cols = self.pixels.shape
        if (rows, cols) == (height, width):
            return self
        finest = cv2.INTER_AREA if width < 0.7 * cols else cv2.INTER_CUBIC
        method = rng.choice([finest, cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT], p=[0.5, 0.42, 0.08])
        pixels = cv2.resize(self.pixels, (width, height), interpolation=int(method))
        return Pane(np.maximum(pixels, 0), self.xyxy * np.tile([width / cols, height / rows], 2), self.class_id)

    def turned(self, rng: Generator) -> "Pane":
        """Flipped and transposed at random: any of the eight ways that a square can lie."""
        pixels, xyxy = self.pixels, self.xyxy
        for _ in range(2):
            if rng.random() < 0.5:
                pixels, xyxy = (
                    pixels[:, ::-1],
                    xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + np.array([pixels.shape[1], 0] * 2),
                )
            pixels, xyxy = pixels.T, xyxy[:, [1, 0, 3, 2]]
        if rng.random() < 0.5:
            pixels, xyxy = pixels.T, xyxy[:, [1, 0, 3, 2]]
        return Pane(np.ascontiguousarray(pixels), xyxy, self.class_id)
