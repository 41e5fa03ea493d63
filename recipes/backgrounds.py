"""Gather the ship-free images that the shipped model learns land and empty sea from.

    python recipes/backgrounds.py OUT --ls-ssdd DIR --land FILE[:TOP,LEFT,HEIGHT,WIDTH]...

They are written as PNG, so that training on them needs no geospatial library.
"""

import argparse
import shutil
from pathlib import Path

import cv2
import numpy as np

import sarship
from sarship.datasets.loading import open_dataset
from sarship.scaling import block_means, sea_level
from sarship.scenes.window import Window

KEPT_OUT = {"01_2_17", "01_1_4", "01_1_9"}  # LS-SSDD tiles to count false ships on; the first has land
LEVEL = 200  # of the 16-bit numbers written: 46 dB of room under it and 50 dB over
LARGEST_PX = 1000  # a larger image is averaged down to this


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--ls-ssdd", type=Path, required=True, help="LS-SSDD tiles; the empty ones are taken")
    parser.add_argument("--land", nargs="+", default=[], help="images of land, each with an optional window")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    for sample in open_dataset(arguments.ls_ssdd).samples:
        if not len(sample.xyxy) and "test" not in sample.tags and sample.path.stem not in KEPT_OUT:
            shutil.copyfile(sample.path, arguments.out / sample.path.name)
    for entry in arguments.land:
        path, _, window = entry.partition(":")
        with sarship.open_scene(path) as scene:
            planes = scene.read(Window(*map(int, window.split(","))) if window else None)
        for band, amplitude in enumerate(planes.astype(np.float32)):
            amplitude = np.sqrt(block_means(amplitude**2, max(max(amplitude.shape) // LARGEST_PX, 1)))
            numbers = np.ceil(amplitude * LEVEL / sea_level(amplitude)).clip(0, 65535).astype(np.uint16)
            cv2.imwrite(str(arguments.out / f"{Path(path).stem}_{band}.png"), numbers)


if __name__ == "__main__":
    main()
