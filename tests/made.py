"""Scenes, files and labelled sets that tests make for themselves.

The sea and hulls here are drawn apart from `sarship.simulation`, which the shipped model has learned from.
"""

from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import rasterio

from sarship.simulation.orbits import Overpass

SEA = 60.0
UTM = {"crs": "EPSG:32625", "transform": rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)}
THREE_SHIPS = [(60, 70), (200, 150), (320, 240)]


def sea(height, width, seed=0):
    """Amplitude of about four and a half looks, correlated over two pixels."""
    power = cv2.blur(np.random.default_rng(seed).gamma(1.1, 1 / 1.1, (height, width)).astype(np.float32), (2, 2))
    return SEA * np.sqrt(power)


def hull(amplitude, col, row, length=22, width=5, angle=30, level=900.0):
    """Paint a speckled hull, `angle` degrees from the rows. Returns the image."""
    reach = int(length / 2 + width + 4)
    top, left = max(int(row) - reach, 0), max(int(col) - reach, 0)
    part = amplitude[top : int(row) + reach, left : int(col) + reach]
    y, x = np.indices(part.shape) + 0.5 - np.array([row - top, col - left])[:, None, None]
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    inside = (np.abs(x * cos + y * sin) <= length / 2) & (np.abs(y * cos - x * sin) <= width / 2)
    part[inside] = level * np.sqrt(np.random.default_rng(int(length)).gamma(5, 1 / 5, inside.sum()))
    return amplitude


def three_ships(level=900.0):
    amplitude = sea(300, 400)
    for nth, (col, row) in enumerate(THREE_SHIPS):
        hull(amplitude, col, row, angle=30 + 55 * nth, level=level)
    return amplitude


def to_bytes(amplitude):
    return np.clip(amplitude / 3, 0, 255).astype(np.uint8)


def write_raster(path, pixels, descriptions=(), driver="GTiff", **profile):
    pixels = pixels[None] if pixels.ndim == 2 else pixels
    with rasterio.open(path, "w", driver, *pixels.shape[:0:-1], len(pixels), dtype=pixels.dtype, **profile) as raster:
        raster.write(pixels)
        for index, text in enumerate(descriptions, 1):
            raster.set_band_description(index, text)
    return path


def placed_at(lon, lat):
    """The profile of a raster of 10 m pixels, north up, with its top-left corner there."""
    return {"crs": f"+proj=aeqd +lon_0={lon} +lat_0={lat} +datum=WGS84", "transform": rasterio.Affine.scale(10, -10)}


def product(folder, amplitude):
    """A Sentinel-1 product of one polarisation over the Atlantic."""
    overpass = Overpass((-33, 45), *amplitude.shape, datetime(2024, 6, 21, 17, 10, 30), ascending=True)
    write_text(folder / "manifest.safe", "")
    write_text(folder / "annotation/vv.xml", overpass.annotation("VV"))
    (folder / "measurement").mkdir(exist_ok=True)
    write_raster(folder / "measurement/vv.tiff", amplitude.clip(1, 65535).astype(np.uint16))
    return folder


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def assert_ships_at(ships, points, within=4.0):
    """One ship at each (col, row), and no other."""
    found = np.column_stack([ships.col, ships.row])
    assert len(found) == len(points), found.round().tolist()
    if len(points):
        distances = np.linalg.norm(found[:, None] - np.array(points), axis=2)
        assert distances.min(0).max() <= within, found.round().tolist()
        assert len(set(distances.argmin(0))) == len(points)


def voc_xml(objects, size=(128, 96), filename=""):
    items = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
        "</bndbox></object>"
        for name, (x0, y0, x1, y1) in objects
    )
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{sides}{items}</annotation>"


def voc_set(root: Path, train=10, test=4, classes=("ship",), shift=0):
    """Images of 128 x 96 with two upright hulls each. The first is short and the second long."""
    rng = np.random.default_rng(1)
    for nth in range(train + test):
        amplitude, objects = sea(96, 128, nth), []
        for slot in range(2):
            col, row, length = (
                64 * slot + int(rng.integers(24, 40)),
                int(rng.integers(24, 72)),
                2 * int(rng.integers(5, 8)) + 16 * slot,
            )
            hull(amplitude, col, row, length, 6, 90 * slot)
            half = np.roll([length / 2, 3], slot)
            objects.append((classes[slot % len(classes)], np.tile([col, row], 2) + np.hstack([-half, half]) + shift))
        write_image(root / "JPEGImages" / f"im{nth:02}.png", to_bytes(amplitude))
        write_text(root / "Annotations" / f"im{nth:02}.xml", voc_xml(objects))
    for name, numbers in (("train", range(train)), ("test", range(train, train + test))):
        write_text(root / "ImageSets/Main" / f"{name}.txt", "\n".join(f"im{nth:02}" for nth in numbers))
    return root
