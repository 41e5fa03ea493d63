"""How Sentinel-1 misplaces things along its track: moving ships, and the ghosts of bright ones."""

from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from sarship.scenes.sentinel1.annotation import number, table, text
from sarship.scenes.sentinel1.range_doppler import NODES

LIGHT_M_S = 299_792_458.0
BOUNDS = ("firstRangeSample", "firstAzimuthLine", "lastRangeSample", "lastAzimuthLine")


class Sentinel1Radar:
    def __init__(self, annotation: Element) -> None:
        pixel, echo_seconds, incidence = table(annotation, NODES, "pixel", "slantRangeTime", "incidenceAngle").T
        velocity = table(annotation, "generalAnnotation/orbitList/orbit", *(f"velocity/{axis}" for axis in "xyz"))
        range_over_speed = echo_seconds * LIGHT_M_S / 2 / np.linalg.norm(velocity, axis=1).mean()
        self._range_over_speed = Polynomial.fit(pixel, range_over_speed, 2)
        self._incidence = Polynomial.fit(pixel, np.radians(incidence), 2)
        self._wavelength_m = LIGHT_M_S / number(annotation, "generalAnnotation/productInformation/radarFrequency")
        pulses_hz = {
            text(each, "swath"): number(each, "prf")
            for each in annotation.iterfind("generalAnnotation/downlinkInformationList/downlinkInformation")
        }
        self._first_hz = float(np.array(list(pulses_hz.values()))[0])  # stripmap has one swath, and no bounds
        self._swaths = [
            (pulses_hz.get(text(swath, "swath"), self._first_hz), bounds)
            for swath in annotation.iterfind("swathMerging/swathMergeList/swathMerge")
            for bounds in table(swath, "swathBoundsList/swathBounds", *BOUNDS)
        ]

    def lag_seconds(self, colrow: NDArray) -> NDArray:
        return self._range_over_speed(colrow[:, 0]) * np.sin(self._incidence(colrow[:, 0]))

    def ghost_m(self, colrow: NDArray) -> NDArray:
        pulses_hz = np.full(len(colrow), self._first_hz)
        for hertz, bounds in self._swaths:
            pulses_hz[((colrow >= bounds[:2]) & (colrow < bounds[2:] + 1)).all(1)] = hertz
        return self._wavelength_m * self._range_over_speed(colrow[:, 0]) * pulses_hz / 2
