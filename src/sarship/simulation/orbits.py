"""The metadata of a simulated Sentinel-1 IW product: a circular orbit over any place, and the XML that states it."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from sarship.scenes.ground import from_unit_vectors
from sarship.scenes.sentinel1.radar import LIGHT_M_S
from sarship.scenes.sentinel1.range_doppler import FLATTENING, to_earth_centred

PIXEL_M, LINE_SECONDS = 10.0, 1.4966e-3
ORBIT_M, SPEED_M_S, INCLINATION_DEG = 7_071_000.0, 7590.0, 98.18
MID_SWATH_M = 480_000.0  # on the ground from under the satellite
SWATHS = (("IW1", 1717.1), ("IW2", 1451.6), ("IW3", 1685.8))  # with their pulses a second
SWATH_PX = 8700
FREQUENCY_HZ = 5.405e9
GAIN, NOISE_POWER = 600.0, 900.0


@dataclass(frozen=True)
class Overpass:
    centre: tuple[float, float]  # longitude and latitude, within 80 degrees of the equator
    height: int
    width: int
    start: datetime
    ascending: bool

    def annotation(self, polarisation: str) -> str:
        lines, pixels = np.linspace(0, self.height - 1, 5).round(), np.linspace(0, self.width - 1, 11).round()
        ground_m = np.linspace(0, self.width * PIXEL_M, 30)
        to_slant = polynomial.polyfit(ground_m, self._slant_m(ground_m / PIXEL_M), 6)
        seconds = range(-1, math.ceil(self.height * LINE_SECONDS) + 2)
        edges = np.clip(self.width // 2 + SWATH_PX * np.array([-9, -0.5, 0.5, 9]), 0, self.width).astype(int)
        bounds = [
            {"firstAzimuthLine": 0, "lastAzimuthLine": self.height - 1, "firstRangeSample": a, "lastRangeSample": b - 1}
            for a, b in pairwise(edges)
        ]
        return self.document(
            "product",
            polarisation,
            {
                "generalAnnotation": {
                    "productInformation": {
                        "pass": "Ascending" if self.ascending else "Descending",
                        "radarFrequency": FREQUENCY_HZ,
                    },
                    "downlinkInformationList/downlinkInformation": [
                        {"swath": name, "prf": hertz} for name, hertz in SWATHS
                    ],
                    "orbitList/orbit": [self._state(second) for second in range(-60, 100, 10)],
                },
                "imageAnnotation/imageInformation": {
                    "productFirstLineUtcTime": self._utc(0),
                    "rangePixelSpacing": PIXEL_M,
                    "azimuthPixelSpacing": PIXEL_M,
                    "azimuthTimeInterval": LINE_SECONDS,
                    "numberOfSamples": self.width,
                    "numberOfLines": self.height,
                },
                "geolocationGrid/geolocationGridPointList/geolocationGridPoint": [
                    self._node(line, pixel) for line in lines for pixel in pixels
                ],
                "coordinateConversion/coordinateConversionList/coordinateConversion": [
                    {"azimuthTime": self._utc(second), "gr0": 0, "grsrCoefficients": to_slant} for second in seconds
                ],
                "swathMerging/swathMergeList/swathMerge": [
                    {"swath": name, "swathBoundsList/swathBounds": each}
                    for (name, _), each in zip(SWATHS, bounds, strict=True)
                ],
            },
        )

    def table(self, kind: str, polarisation: str) -> str:
        """The `calibration` or `noise` annotation, both level."""
        vector, values, level = (
            ("calibrationVector", "sigmaNought", GAIN)
            if kind == "calibration"
            else ("noiseRangeVector", "noiseRangeLut", NOISE_POWER)
        )
        vectors = [
            {"line": line, "pixel": np.array([0, self.width]), values: np.full(2, level)} for line in (0, self.height)
        ]
        return self.document(kind, polarisation, {f"{vector}List/{vector}": vectors})

    def document(self, root: str, polarisation: str, body: dict[str, Any]) -> str:
        header = {"missionId": "simulated", "productType": "GRD", "polarisation": polarisation, "mode": "IW"}
        return _xml(root, {"adsHeader": header, **body})

    @cached_property
    def _frame(self) -> tuple[NDArray, NDArray, NDArray, float]:
        """Up, ahead and to the right of the satellite at the middle line; and the Earth's radius at the centre."""
        place = to_earth_centred(np.array([self.centre]), np.zeros(1))[0]
        radius_m, lon = float(np.linalg.norm(place)), math.radians(self.centre[0])
        up, east = place / radius_m, np.array([-math.sin(lon), math.cos(lon), 0])
        eastward = math.cos(math.radians(INCLINATION_DEG)) / math.cos(math.radians(self.centre[1]))
        ahead = eastward * east + (1 if self.ascending else -1) * math.sqrt(1 - eastward**2) * np.cross(up, east)
        right, angle = np.cross(ahead, up), MID_SWATH_M / radius_m
        return (
            up * math.cos(angle) - right * math.sin(angle),
            ahead,
            right * math.cos(angle) + up * math.sin(angle),
            radius_m,
        )

    def _directions(self, seconds: float) -> tuple[NDArray, NDArray]:
        up, ahead, *_ = self._frame
        angle = (seconds - self.height / 2 * LINE_SECONDS) * SPEED_M_S / ORBIT_M
        return up * math.cos(angle) + ahead * math.sin(angle), ahead * math.cos(angle) - up * math.sin(angle)

    def _state(self, seconds: float) -> dict[str, Any]:
        up, ahead = self._directions(seconds)
        position, velocity = (dict(zip("xyz", each, strict=True)) for each in (up * ORBIT_M, ahead * SPEED_M_S))
        return {"time": self._utc(seconds), "position": position, "velocity": velocity}

    def _across_rad(self, pixel: Any) -> Any:
        return (MID_SWATH_M + (pixel - self.width / 2) * PIXEL_M) / self._frame[3]

    def _slant_m(self, pixel: Any) -> Any:
        radius_m = self._frame[3]
        return np.sqrt(ORBIT_M**2 + radius_m**2 - 2 * ORBIT_M * radius_m * np.cos(self._across_rad(pixel)))

    def _node(self, line: float, pixel: float) -> dict[str, Any]:
        """On a sphere, which stands for terrain a little over or under the ellipsoid."""
        *_, right, radius_m = self._frame
        angle, slant_m = self._across_rad(pixel), self._slant_m(pixel)
        place = radius_m * (self._directions(line * LINE_SECONDS)[0] * math.cos(angle) + right * math.sin(angle))
        lonlat = from_unit_vectors(place * [1, 1, (1 - FLATTENING) ** -2])
        return {
            "azimuthTime": self._utc(line * LINE_SECONDS),
            "slantRangeTime": 2 * slant_m / LIGHT_M_S,
            "line": int(line),
            "pixel": int(pixel),
            "longitude": lonlat[0],
            "latitude": lonlat[1],
            "height": radius_m - np.linalg.norm(to_earth_centred(lonlat[None], np.zeros(1))),
            "incidenceAngle": math.degrees(math.asin(ORBIT_M * math.sin(angle) / slant_m)),
        }

    def _utc(self, seconds: float) -> str:
        return f"{self.start + timedelta(seconds=float(seconds)):%Y-%m-%dT%H:%M:%S.%f}"


def _xml(path: str, value: Any) -> str:
    """A dict is child elements, a list is the last element of `path` repeated, and an array is numbers."""
    tag, _, rest = path.partition("/")
    if rest:
        return f"<{tag}>{_xml(rest, value)}</{tag}>"
    if isinstance(value, list):
        return "".join(_xml(tag, each) for each in value)
    if isinstance(value, dict):
        value = "".join(_xml(*child) for child in value.items())
    return f"<{tag}>{' '.join(map(str, value)) if isinstance(value, np.ndarray) else value}</{tag}>"
