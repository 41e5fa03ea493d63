"""Simulated traffic: ships under way and at anchor, and the AIS reports that a receiver would log of them."""

import csv
import io
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sarship.files import write_bytes
from sarship.maritime.ais.tracks import KNOT_M_S
from sarship.scenes.ground import Ground

SPAN_S, STEP_S = 1500, 5  # tracks run this long before and after each ship is imaged
FIRST_MMSI = 100_000_001  # no flag state has numbers like these
ANCHORED, TURNING, WITH_GAP, SILENT = 0.15, 0.4, 0.5, 0.1  # shares of the ships
LONGEST_GAP_S = 600
APART_M, SWING_M = 450.0, 40.0


@dataclass(frozen=True)
class Traffic:
    """One row for each ship, at the moment that it is imaged."""

    xy: NDArray
    velocity: NDArray
    course_rad: NDArray  # clockwise from the map's y
    length_m: NDArray
    silent: NDArray
    turns: NDArray  # start and end in seconds from that moment, and the angle turned

    @classmethod
    def random(cls, rng: Generator, water: NDArray, count: int) -> "Traffic":
        """`water` is places that a ship can be at. Those nearest one of them are an anchorage."""
        water = rng.permutation(water)
        anchorage = water[np.argsort(np.linalg.norm(water - water[0], axis=1))]
        xy = np.empty((0, 2))
        for places, total in ((anchorage, round(ANCHORED * count)), (water, count)):
            for place in places + rng.uniform(-30, 30, places.shape):
                if len(xy) == total:
                    break
                if np.linalg.norm(xy - place, axis=1).min(initial=np.inf) > APART_M:
                    xy = np.vstack([xy, place])
        count, anchored = len(xy), np.arange(len(xy)) < round(ANCHORED * count)
        course = np.where(anchored, rng.normal(rng.uniform(0, 6), 0.2, count), rng.uniform(0, 2 * np.pi, count))
        speed = rng.uniform(0, 20, count) * KNOT_M_S * ~anchored
        start = rng.uniform(-500, 300, count)
        angle = rng.uniform(-np.pi / 2, np.pi / 2, count) * (rng.random(count) < TURNING)
        return cls(
            xy,
            (speed * np.array([np.sin(course), np.cos(course)])).T,
            course,
            np.exp(rng.uniform(np.log(60), np.log(330), count)),
            rng.permutation(count) < round(SILENT * count),
            np.column_stack([start, start + rng.uniform(120, 400, count), angle]),
        )

    @property
    def mmsi(self) -> NDArray:
        return FIRST_MMSI + np.arange(len(self.xy))

    def write_ais(self, path: Path, rng: Generator, ground: Ground, imaged: list[datetime]) -> None:
        """In the form of the Danish archive. Half the ships go unheard for up to ten minutes around their image."""
        seconds, rows = np.arange(-SPAN_S, SPAN_S + 1, STEP_S), []
        for ship in np.flatnonzero(~self.silent):
            start, end, angle = self.turns[ship]
            turned = angle * np.clip((seconds - start) / (end - start), 0, 1)
            course, speed = self.course_rad[ship] + turned - turned[seconds == 0], np.linalg.norm(self.velocity[ship])
            way = np.cumsum(speed * STEP_S * np.column_stack([np.sin(course), np.cos(course)]), 0)
            aerial = -0.3 * self.length_m[ship] * np.column_stack([np.sin(course), np.cos(course)])
            xy = (
                self.xy[ship] + way - way[seconds == 0] + aerial + rng.normal(0, 8 if speed else SWING_M / 3, way.shape)
            )
            every = 36 if speed < 1 else int(rng.choice([2, 6, 12]))
            gap_s = rng.uniform(0, LONGEST_GAP_S - every * STEP_S * 2) * (rng.random() < WITH_GAP)
            heard = (np.arange(len(seconds)) % every == rng.integers(every)) & (
                np.abs(seconds - gap_s * rng.uniform(-0.5, 0.5)) >= gap_s / 2
            )
            lonlat = ground.lonlat(xy[heard])
            degrees = np.degrees(course[heard] - ground.north_rad(lonlat)) + rng.normal(0, 1.5, heard.sum())
            knots = np.abs(speed / KNOT_M_S + rng.normal(0, 0.1, heard.sum()))
            rows += [
                (
                    imaged[ship] + timedelta(seconds=second),
                    ship,
                    f"{lat:.6f}",
                    f"{lon:.6f}",
                    f"{sog:.1f}",
                    f"{round(cog, 1) % 360:.1f}",
                )
                for second, (lon, lat), sog, cog in zip(seconds[heard].tolist(), lonlat, knots, degrees, strict=True)
            ]
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["# Timestamp", "MMSI", "Latitude", "Longitude", "SOG", "COG", "Name", "Length"])
        writer.writerows(
            [f"{time:%d/%m/%Y %H:%M:%S}", FIRST_MMSI + ship, *rest, f"SIMULATED {ship + 1}", round(self.length_m[ship])]
            for time, ship, *rest in sorted(rows)
        )
        write_bytes(path, text.getvalue().encode())
