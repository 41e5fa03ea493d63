"""Training images in memory, and the real ships, land and water cut from them for simulated windows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship import boxes
from sarship.datasets.dataset import Sample
from sarship.datasets.images import read_amplitude
from sarship.datasets.outlines import read_outlines
from sarship.errors import SarshipError
from sarship.scaling import block_means, sea_level
from sarship.simulation.ships import Echo

HELD_BYTES = 3 << 30  # images past this are decoded each time they are drawn
PATCH_PX = 96
PATCHES_AN_IMAGE = 24
MAX_PIECES = 6000  # of each kind
WATER_SPREAD_DB = 1.2  # means of 8 x 8 pixels vary less than this on open water,
LAND_SPREAD_DB = 1.8  # and more than this on land
LAND_RATIO = 1.8  # of amplitude over the sea level
LAND_WEIGHT = 6.0  # an image that is half land is drawn four times as often: harbours are where detectors fail


@dataclass(frozen=True)
class Image:
    path: Path
    xyxy: NDArray  # true pixels
    class_id: NDArray
    levels: list[float]  # of each polarisation
    held: NDArray | None
    outlines: NDArray | None = None  # of the hulls

    def amplitude(self) -> NDArray:
        return read_amplitude(self.path) if self.held is None else self.held


class Library:
    def __init__(
        self, samples: Sequence[Sample], offset_px: float, backgrounds: Sequence[Path], rotated_boxes: str = ""
    ) -> None:
        self.ships: list[Echo] = []
        self.land: list[NDArray] = []  # amplitude, as stored
        self.water: list[NDArray] = []
        self._bytes = 0
        nothing = np.empty((0, 4)), np.empty(0, int)
        labelled = [(s.path, s.xyxy[~s.ignored] + offset_px, s.class_id[~s.ignored]) for s in samples]
        loaded = list(self._load([*((path, *nothing) for path in backgrounds), *labelled], len(backgrounds)))
        self.backgrounds = [image for image, _ in loaded[: len(backgrounds)]]
        self.images = [image for image, _ in loaded[len(backgrounds) :]]
        if rotated_boxes:
            self.images = [_outlined(image, Path(rotated_boxes)) for image in self.images]
            if all(image.outlines is None for image in self.images):
                raise SarshipError(f"No VOC file in {rotated_boxes} has <rotated_bndbox> for a training image.")

        weights = np.array([1 + LAND_WEIGHT * min(land, 0.5) for _, land in loaded[len(backgrounds) :]])
        empty = np.array([not len(image.xyxy) for image in self.images])
        if empty.any():  # however many the empty images are, they get at most a quarter of the draws
            weights[empty] *= min(1, weights[~empty].sum() / weights[empty].sum() / 3)
        self._cumulative = np.cumsum(weights / weights.sum())

    def draw(self, rng: Generator) -> Image:
        return self.images[min(int(np.searchsorted(self._cumulative, rng.random())), len(self.images) - 1)]

    def _load(self, entries: list[tuple[Path, NDArray, NDArray]], unlabelled: int) -> Iterator[tuple[Image, float]]:
        """Each image, and the share of it that is land."""
        with ThreadPoolExecutor() as pool:
            for first in range(0, len(entries), 64):
                chunk = entries[first : first + 64]
                decoded = pool.map(read_amplitude, [path for path, _, _ in chunk])
                for nth, ((path, xyxy, class_id), amplitude) in enumerate(zip(chunk, decoded, strict=True), first):
                    levels = [sea_level(plane) or 1.0 for plane in amplitude]
                    bright = (block_means(amplitude[0], 8) > LAND_RATIO * levels[0]).mean()
                    may_have_land = bright * amplitude[0].size > PATCH_PX**2 / 2 and len(self.land) < MAX_PIECES
                    if nth < unlabelled or may_have_land or len(self.water) < MAX_PIECES:
                        self._cut_patches(amplitude[0], levels[0], xyxy, background=nth < unlabelled)
                    if len(self.ships) < MAX_PIECES:
                        self.ships += filter(None, (_cut_ship(amplitude[0], levels[0], box) for box in xyxy))
                    self._bytes += amplitude.nbytes
                    land = max(bright - boxes.areas(xyxy).sum() / amplitude[0].size, 0)
                    yield Image(path, xyxy, class_id, levels, amplitude if self._bytes < HELD_BYTES else None), land

    def _cut_patches(self, amplitude: NDArray, level: float, xyxy: NDArray, *, background: bool) -> None:
        corners = (
            np.argwhere(np.ones([max(side // (PATCH_PX // 2) - 1, 0) for side in amplitude.shape])) * PATCH_PX // 2
        )
        water_left = PATCHES_AN_IMAGE if background else 1
        corners = np.random.default_rng(0).permutation(corners)[: PATCHES_AN_IMAGE * (4 if background else 1)]
        around = np.hstack([corners[:, ::-1] - 12, corners[:, ::-1] + PATCH_PX + 12])
        for top, left in corners[~boxes.shared_areas(around[:, None], xyxy).any(1)]:
            patch = amplitude[top : top + PATCH_PX, left : left + PATCH_PX]
            means = block_means(patch.astype(np.float32), 8)
            if means.min() <= 0 or np.median(means) < level * 0.9:
                continue  # no data, or 8-bit black
            spread_db = np.std(20 * np.log10(means))
            if spread_db > LAND_SPREAD_DB:
                if (background or np.quantile(means, 0.15) > LAND_RATIO * level) and len(self.land) < MAX_PIECES:
                    self.land.append(patch.copy())
            elif (
                water_left
                and spread_db < WATER_SPREAD_DB
                and means.mean() < LAND_RATIO * level
                and len(self.water) < MAX_PIECES
            ):
                self.water.append(patch.copy())
                water_left -= 1


def _outlined(image: Image, folder: Path) -> Image:
    return replace(image, outlines=read_outlines(folder / f"{image.path.stem}.xml", image.xyxy))


def _cut_ship(amplitude: NDArray, level: float, xyxy: NDArray) -> Echo | None:
    """A ship that lies alone on open water, without the sea under it."""
    long_side = boxes.sizes(xyxy).max()
    rim = int(4 + long_side / 8)
    left, top, right, bottom = np.rint(xyxy).astype(int) + rim * np.array([-1, -1, 1, 1])
    if long_side < 10 or min(left, top) < 0 or bottom > amplitude.shape[0] or right > amplitude.shape[1]:
        return None
    power = np.square(amplitude[top:bottom, left:right] / np.float32(level), dtype=np.float32)
    hull = np.zeros_like(power)
    hull[rim // 2 : -rim // 2, rim // 2 : -rim // 2] = 1
    inside, around = power[rim:-rim, rim:-rim], power[hull == 0].mean()
    if not inside.size or around > 5 or inside.mean() < 5 * around:
        return None
    power = np.maximum(power - 2 * around, 0) * cv2.blur(hull, (rim, rim), borderType=cv2.BORDER_CONSTANT)
    return Echo.normalised(power, boxes.shifted(xyxy, -left, -top))
