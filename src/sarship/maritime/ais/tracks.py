"""Vessels' tracks on the flat map, and where each vessel was at a given time."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sarship.scenes.ground import Ground

KNOT_M_S = 1852 / 3600
FASTEST_M_S, JITTER_M = 60 * KNOT_M_S, 300.0  # two reports further apart than these allow are not of one vessel
LOOK_BACK = 12  # reports, for the last one of the same vessel
LYING_STILL_KN = 0.5
UNKNOWN_M_S = 5.0  # the doubt of a velocity that was neither reported nor can be worked out
TURN_SECONDS = 2500.0  # dead reckoning errs by the way made, times the time gone over this


@dataclass(frozen=True)
class Fixes:
    """One row for each vessel."""

    xy: NDArray
    velocity: NDArray  # m/s
    doubt_m: NDArray  # standard deviations
    doubt_m_s: NDArray
    age_s: NDArray  # of its nearest report


class Tracks:
    def __init__(self, positions: pl.DataFrame, ground: Ground) -> None:
        table = positions.sort("mmsi", "seconds", "lon", "lat")
        mmsi, seconds, lonlat = table["mmsi"].to_numpy(), table["seconds"].to_numpy(), table["lon", "lat"].to_numpy()
        xy, knots = ground.xy(lonlat), table["speed"].to_numpy()
        course = np.radians(table["course"].to_numpy()) + ground.north_rad(lonlat)
        velocity = (knots * KNOT_M_S * np.stack([np.sin(course), np.cos(course)])).T
        velocity[np.isnan(course) & (knots < LYING_STILL_KN)] = 0

        vessel = _vessels(mmsi, seconds, xy)
        order = np.flatnonzero(vessel >= 0)
        order = order[np.argsort(vessel[order], kind="stable")]
        order = order[~_jumps(vessel[order], seconds[order], xy[order], velocity[order])]
        self.seconds, self.xy = seconds[order], xy[order]
        _, self._first, self._vessel, counts = np.unique(
            vessel[order], return_index=True, return_inverse=True, return_counts=True
        )
        self._last, self.mmsi = self._first + counts - 1, mmsi[order][self._first]
        each = np.arange(len(order))
        before, after = np.maximum(each - 1, self._first[self._vessel]), np.minimum(each + 1, self._last[self._vessel])
        made_good = (self.xy[after] - self.xy[before]) / np.maximum(self.seconds[after] - self.seconds[before], 5)[
            :, None
        ]
        unreported = np.isnan(velocity[order]).any(1)
        self._velocity = np.where(unreported[:, None], made_good, velocity[order])
        self._doubt_m_s = np.where(unreported, np.where(before == after, UNKNOWN_M_S, 0.8), 0.15)

    def __len__(self) -> int:
        return len(self.mmsi)

    def at(self, seconds: NDArray) -> Fixes:
        """Each vessel at its own time: on a curve between the reports either side, or else by dead reckoning."""
        passed = np.bincount(self._vessel, self.seconds <= seconds[self._vessel], len(self)).astype(int)
        a, b = (np.clip(self._first + passed + step, self._first, self._last) for step in (-1, 0))
        since, until = seconds - self.seconds[a], self.seconds[b] - seconds
        gap, va, vb = np.maximum(since + until, 1e-9)[:, None], self._velocity[a], self._velocity[b]
        u, chord = np.where((a < b)[:, None], since[:, None] / gap, 0), self.xy[b] - self.xy[a]
        # A cubic through both reports with their velocities; with one report, u is 0 and a straight line is left.
        xy = self.xy[a] + u**2 * (3 - 2 * u) * chord + since[:, None] * ((1 - u) ** 2 * va - u * (1 - u) * vb)
        # Over a few seconds the chord is mostly the rounding of times.
        surprise = chord - gap * (va + vb) / 2
        velocity = (1 - u) * va + u * vb + 6 * u * (1 - u) * surprise / np.maximum(gap, 120)

        speed = np.linalg.norm(velocity, axis=1)
        change = np.linalg.norm(vb - va, axis=1) + 2 * np.linalg.norm(surprise, axis=1) / np.maximum(gap[:, 0], 120)
        reach_s = np.where(a < b, since * (1 - u[:, 0]), np.abs(since))
        unsure = np.maximum(self._doubt_m_s[a], self._doubt_m_s[b]) * (np.minimum(speed, 1) + (self._doubt_m_s[a] > 1))
        wander = np.where(a < b, 0.15 * change + 0.02 * speed, speed * (0.02 + reach_s / TURN_SECONDS)) + unsure
        return Fixes(
            xy,
            velocity,
            wander * reach_s,
            wander * np.minimum(reach_s / 60, 1) + unsure,
            np.minimum(np.abs(since), np.abs(until)),
        )


def _vessels(mmsi: NDArray, seconds: NDArray, xy: NDArray) -> NDArray:
    """A vessel for each report, of several if its number is used twice; -1 for a lone report far off a track."""
    each = np.arange(len(mmsi))
    parent = each.copy()
    for back in range(1, LOOK_BACK):
        open_ = each[back:][(parent[back:] == each[back:]) & (mmsi[back:] == mmsi[:-back])]
        reach_m = JITTER_M + FASTEST_M_S * (seconds[open_] - seconds[open_ - back])
        open_ = open_[np.linalg.norm(xy[open_] - xy[open_ - back], axis=1) < reach_m]
        parent[open_] = open_ - back
    while (parent[parent] != parent).any():
        parent = parent[parent]
    lone = np.bincount(parent, minlength=len(each))[parent] == 1
    return np.where(lone & np.isin(mmsi, mmsi[~lone]), -1, parent)


def _jumps(vessel: NDArray, seconds: NDArray, xy: NDArray, velocity: NDArray) -> NDArray:
    """Reports that course and speed cannot join to their neighbours, where those agree with one another."""
    count = len(vessel)

    def joins(first: int, second: int, agree: bool) -> NDArray:
        a, b = ((np.arange(count) + step) % max(count, 1) for step in (first, second))
        gap, mean = np.abs(seconds[b] - seconds[a]), (velocity[a] + velocity[b]) / 2
        slack = np.linalg.norm(velocity[b] - mean, axis=1) + 0.25 * np.linalg.norm(mean, axis=1) + 0.5 + 0.004 * gap
        reach_m = JITTER_M + np.nan_to_num(slack, nan=FASTEST_M_S) * gap
        off_m = np.linalg.norm(xy[b] - xy[a] - np.nan_to_num(mean) * gap[:, None], axis=1)
        own = (vessel[a] == vessel) & (vessel[b] == vessel) & (b - a == second - first)
        return own & ((off_m < reach_m) == agree)

    off_before, off_after = joins(-1, 0, False), joins(0, 1, False)
    first, last = ~off_before & ~joins(-1, 0, True), ~off_after & ~joins(0, 1, True)
    spike = off_before & off_after & joins(-1, 1, True)
    return spike | (first & off_after & joins(1, 2, True)) | (last & off_before & joins(-2, -1, True))
