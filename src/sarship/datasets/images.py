"""The pixels of a training image."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.scenes.inputs import open_scene


def read_amplitude(path: Path) -> NDArray:
    """Amplitude (polarisations, rows, cols), as `detect` reads it.

    PNG and JPEG go through OpenCV, so that training on them needs no geospatial library.
    """
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        with open_scene(path) as scene:
            return scene.read()
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED) if path.stat().st_size else None
    if pixels is None:
        raise SarshipError(f"{path} is not an image, or is damaged. Replace or remove it.")
    if pixels.ndim == 3:
        grey = cv2.cvtColor(pixels[..., :3], cv2.COLOR_BGR2GRAY)
        pixels = np.ma.masked_where(pixels[..., 3] == 0, grey) if pixels.shape[2] == 4 else grey
    return open_scene(pixels, name=path.name).read()
