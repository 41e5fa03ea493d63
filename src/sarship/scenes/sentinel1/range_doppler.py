"""Where a pixel of a GRD lies: the point at its range, square to the satellite's track, at the height of the sea.

The product's own grid has its nodes at terrain height, so interpolating it drags coastal water by hundreds of metres.
"""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from sarship.scenes.geoid import geoid_height_m
from sarship.scenes.sentinel1.annotation import instant, number, numbers, table

EQUATOR_M, FLATTENING = 6_378_137.0, 1 / 298.257223563  # WGS 84
ORBIT_DEGREE = 5
RECORD_SECONDS = 1.0  # between the records that turn ground range into slant range
NEWTON_STEPS = 4  # from the nearest node, each step squares the error
IMAGE = "imageAnnotation/imageInformation/"
NODES = "geolocationGrid/geolocationGridPointList/geolocationGridPoint"


def to_earth_centred(lonlat: NDArray, height_m: NDArray) -> NDArray:
    lon, lat = np.radians(lonlat).T
    squared_eccentricity = FLATTENING * (2 - FLATTENING)
    radius = EQUATOR_M / np.sqrt(1 - squared_eccentricity * np.sin(lat) ** 2)
    out, up = (radius + height_m) * np.cos(lat), (radius * (1 - squared_eccentricity) + height_m) * np.sin(lat)
    return np.stack([out * np.cos(lon), out * np.sin(lon), up], -1)


class RangeDoppler:
    source = "range-Doppler on the geoid"

    def __init__(self, annotation: Element) -> None:
        self.start = instant(annotation, IMAGE + "productFirstLineUtcTime")
        self._line_seconds = number(annotation, IMAGE + "azimuthTimeInterval")
        self._pixel_m = number(annotation, IMAGE + "rangePixelSpacing")

        def seconds(path: str, tag: str) -> NDArray:
            return np.array([instant(each, tag) - self.start for each in annotation.iterfind(path)]) / np.timedelta64(
                1, "s"
            )

        orbit = "generalAnnotation/orbitList/orbit"
        self._orbit = [
            polynomial.polyfit(
                seconds(orbit, "time"), table(annotation, orbit, *(f"{part}/{axis}" for axis in "xyz")), ORBIT_DEGREE
            )
            for part in ("position", "velocity")
        ]
        records = "coordinateConversion/coordinateConversionList/coordinateConversion"
        self._record_seconds, self._ground_origins = (
            seconds(records, "azimuthTime"),
            table(annotation, records, "gr0")[:, 0],
        )
        self._to_slant = np.array([numbers(each, "grsrCoefficients") for each in annotation.iterfind(records)])
        self.nodes = table(annotation, NODES, "pixel", "line", "longitude", "latitude", "height")
        pixel, row_seconds = self.nodes[:, 0], self.nodes[:, 1] * self._line_seconds
        # The echo's travel time makes far range a fraction of a line later than near range. The grid's places show it.
        satellite, velocity = (polynomial.polyval(row_seconds, each).T for each in self._orbit)
        place = to_earth_centred(self.nodes[:, 2:4], self.nodes[:, 4])
        closing = np.square(velocity).sum(1) * (place * satellite).sum(1) / np.square(satellite).sum(1)
        self._late = polynomial.polyfit(pixel, ((place - satellite) * velocity).sum(1) / closing, 1)
        # Old products stop one record short of their last lines. The last row of the grid gives it.
        if row_seconds.max() > self._record_seconds[-1] + RECORD_SECONDS / 2:
            last = row_seconds == row_seconds.max()
            slant_m = np.linalg.norm(place - satellite, axis=1)[last]
            record = polynomial.polyfit(pixel[last] * self._pixel_m, slant_m, self._to_slant.shape[1] - 1)
            self._to_slant, self._ground_origins = np.vstack([self._to_slant, record]), np.r_[self._ground_origins, 0]
            self._record_seconds = np.r_[self._record_seconds, self._record_seconds[-1] + RECORD_SECONDS]

    def times(self, colrow: NDArray) -> NDArray:
        return self.start + (1e6 * self._seconds(colrow)).astype("timedelta64[us]")

    def lonlat(self, colrow: NDArray, height_m: NDArray | None = None) -> NDArray:
        """On the geoid, or at `height_m` over the ellipsoid."""
        seconds = self._seconds(colrow)
        satellite, velocity = (polynomial.polyval(seconds, each).T for each in self._orbit)
        record = np.abs((colrow[:, 1:] - 0.5) * self._line_seconds - self._record_seconds).argmin(1)
        ground_m = (colrow[:, 0] - 0.5) * self._pixel_m - self._ground_origins[record]
        slant_m = polynomial.polyval(ground_m, self._to_slant[record].T, tensor=False)

        def misses(lonlat: NDArray) -> NDArray:
            sight = to_earth_centred(lonlat, geoid_height_m(lonlat) if height_m is None else height_m) - satellite
            return np.stack([np.linalg.norm(sight, axis=1) - slant_m, (sight * velocity).sum(1)], -1)

        nearest = (np.square(self.nodes[:, :2]).sum(1) - 2 * colrow @ self.nodes[:, :2].T).argmin(1)
        lonlat = self.nodes[nearest, 2:4]
        for _ in range(NEWTON_STEPS):
            miss = misses(lonlat)
            slopes = np.stack([(misses(lonlat + nudge) - miss) / 1e-5 for nudge in 1e-5 * np.eye(2)], -1)
            lonlat = lonlat - np.linalg.solve(slopes, miss[..., None])[..., 0]
        return np.stack([(lonlat[:, 0] + 180) % 360 - 180, lonlat[:, 1]], -1)

    def spacing_m(self, colrow: NDArray) -> float:
        return self._pixel_m

    def _seconds(self, colrow: NDArray) -> NDArray:
        return (colrow[:, 1] - 0.5) * self._line_seconds + polynomial.polyval(colrow[:, 0] - 0.5, self._late)
