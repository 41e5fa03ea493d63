"""Which ship in the image is which vessel in AIS, and which ships are dark."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sarship.maritime.ais.reports import HOUR_S, MOST_HOURS_OFF, Reports
from sarship.maritime.ais.tracks import Fixes, Tracks
from sarship.pairing import best_pairing, near_pairs
from sarship.scenes.ground import Ground
from sarship.scenes.scene import Scene

PLACE_M, MAPPED_PLACE_M = 50.0, 80.0  # the doubt of a ship's own position: by range-Doppler, and in any other file
GATE_SIGMAS, WIDEST_GATE_M = 4.0, 3000.0
SURE_M = 700.0  # a vessel whose place is more doubtful than this proves nothing
SEA_FOR_A_STRANGER_M2 = 5e8  # the odds against a dark ship lying where a vessel that the radar missed should be
LENGTHS_M, WRONG_LENGTHS = 300.0, 0.1  # the spread of ships' lengths, and the share measured or declared wrongly
RIVAL_ODDS = 3.0  # a pairing that is less than this many times as likely as another is ambiguous
SUSPECT_ODDS = 20.0
# Where the geometry is unknown: the usual lag of a radar in low orbit, and the usual inclination of its orbit.
USUAL_LAG_S, INCLINATION_DEG = 70.0, 98.0
PLAIN_TO_SEE_M, TOO_MANY_MISSES = 50.0, 5  # so many such vessels unseen for each that is seen mean a wrong time
RECENT_S, STALEST_S = 900.0, 1800.0
COVERED_M, SURROUNDED_M, SILENT_NEIGHBOURS = 20_000.0, 50_000.0, 3


@dataclass(frozen=True)
class Sighted:
    """What the radar saw."""

    xy: NDArray
    length_m: NDArray
    suspect: NDArray  # it will be set aside unless AIS vouches for it


@dataclass(frozen=True)
class Expected:
    """Where each vessel should have been imaged."""

    xy: NDArray
    doubt_m: NDArray
    mmsi: NDArray
    name: NDArray
    length_m: NDArray
    speed_m_s: NDArray
    age_s: NDArray


@dataclass
class Match:
    expected: Expected
    vessel: NDArray  # for each ship, its row in `expected`, or -1
    status: NDArray  # "matched", "ambiguous", or "" for the rest until `match` has judged them
    gain: float
    heard: NDArray  # the places of recent reports
    notes: list[str] = field(default_factory=list)
    unseen: NDArray = field(default_factory=lambda: np.empty(0, int))  # rows of `expected`


def match(scene: Scene, ships: Sighted, reports: Reports, searched: Callable[[NDArray], NDArray]) -> Match:
    """`searched` says which places of the map the radar would have seen a vessel at."""
    hours = reports.positions.with_columns(hour=(pl.col("seconds") / HOUR_S).round().cast(pl.Int32))

    def at_hour(hour: int) -> Match:
        own = hours.filter(hour=hour).with_columns(pl.col("seconds") - hour * HOUR_S)
        return _match_at(scene, ships, own, reports)

    result = at_hour(0)
    result.notes += reports.notes
    alone, sure = (result.status == "") & ~ships.suspect, int((result.status == "matched").sum())
    covered, expected = _covered(ships.xy, alone, result.heard), result.expected
    result.unseen = np.setdiff1d(np.flatnonzero((expected.age_s <= RECENT_S) & searched(expected.xy)), result.vessel)
    missed = int((~(expected.length_m[result.unseen] < PLAIN_TO_SEE_M)).sum())
    if alone.sum() > (~ships.suspect).sum() / 4:
        there = set(hours["hour"].unique()) & set(range(-MOST_HOURS_OFF, MOST_HOURS_OFF + 1)) - {0}
        counts = {hour: int((at_hour(hour).status == "matched").sum()) for hour in sorted(there, key=abs)}
        hour = max(counts, key=counts.__getitem__, default=0)
        if hour and counts[hour] - sure >= max(min(2, alone.sum()), alone.sum() / 3):
            covered[:] = False
            result.notes.append(
                f"the AIS clock seems to be {hour:+} hour{'s' * (abs(hour) > 1)} off UTC: with that offset "
                f"{counts[hour]} ships match, not {sure}. No ship is called dark. "
                f"Run again with --ais-utc-offset {hour}"
            )
        elif min(missed, alone.sum()) >= max(TOO_MANY_MISSES, TOO_MANY_MISSES * sure):
            covered[:] = False
            result.notes.append(
                f"{missed} AIS vessels are not where the image has its ships, and only {sure} are. "
                "No ship is called dark: check the image's time and position"
            )
    if not len(result.heard):
        result.notes.append(f"no AIS coverage at {scene.time:%Y-%m-%d %H:%M} UTC: {'; '.join(reports.elsewhere)}")
    elif lost := int((alone & ~covered).sum()):
        result.notes.append(f"no AIS coverage for {lost} of the ships")
    result.status[alone] = np.where(covered, "dark", "no_coverage")[alone]
    return result


def _match_at(scene: Scene, ships: Sighted, positions: pl.DataFrame, reports: Reports) -> Match:
    assert scene.ground
    assert scene.time
    tracks = Tracks(positions, scene.ground)
    colrow = scene.ground.pixels(tracks.at(np.zeros(len(tracks))).xy).clip(0, [scene.width, scene.height])
    seconds = (scene.times(colrow) - np.datetime64(scene.time.replace(tzinfo=None))) / np.timedelta64(1, "s")
    fixes = tracks.at(seconds)
    speed = np.linalg.norm(fixes.velocity, axis=1)
    known = pl.DataFrame({"mmsi": tracks.mmsi}).join(reports.vessels, "mmsi", "left", maintain_order="left")
    length_m, names = known["length"].to_numpy(), known["name"].fill_null("").to_numpy()

    slack_s = (3 if scene.radar else 20) + 20 * reports.to_the_minute  # without the geometry, this covers the shift too
    variance = (
        (PLACE_M if scene.radar else MAPPED_PLACE_M) ** 2
        + scene.ground.pixel_area_m2
        + np.nan_to_num(0.2 * length_m, nan=20) ** 2  # the aerial is seldom amidships
        + fixes.doubt_m**2
        + (USUAL_LAG_S * fixes.doubt_m_s) ** 2
        + (slack_s * speed) ** 2
    )
    heard = tracks.xy[np.abs(tracks.seconds) <= RECENT_S]
    matches = [
        _pair(
            ships,
            Expected(fixes.xy + shift, np.sqrt(variance), tracks.mmsi, names, length_m, speed, fixes.age_s),
            heard,
        )
        for shift in _shifts(scene, scene.ground, colrow, fixes)
    ]
    return max(matches, key=lambda each: each.gain)


def along_track_shift(velocity: NDArray, ahead: NDArray, lag_seconds: NDArray | float) -> NDArray:
    """How far from its true place a moving ship is imaged, by a radar that flies along `ahead` and looks right."""
    away = velocity[:, 0] * ahead[..., 1] - velocity[:, 1] * ahead[..., 0]
    return -(lag_seconds * away)[:, None] * ahead


def _shifts(scene: Scene, ground: Ground, colrow: NDArray, fixes: Fixes) -> list[NDArray]:
    """The one shift that the scene's geometry gives, or else each that it might: none, and either pass and look."""
    if scene.radar:
        ahead = ground.steps(colrow)[:, 1]
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
        return [along_track_shift(fixes.velocity, ahead, scene.radar.lag_seconds(colrow))]
    east = max(math.cos(math.radians(INCLINATION_DEG)) / math.cos(math.radians(ground.centre[1])), -1)
    passes = [np.array([east, side * math.sqrt(1 - east**2)]) for side in (1, -1)]
    return [
        along_track_shift(fixes.velocity, ahead, lag) for lag in (0, USUAL_LAG_S, -USUAL_LAG_S) for ahead in passes
    ][1:]


def _pair(ships: Sighted, expected: Expected, heard: NDArray) -> Match:
    """Gate, then pair one to one for the greatest odds."""
    gate_m = np.minimum(GATE_SIGMAS * expected.doubt_m, WIDEST_GATE_M) * (expected.age_s <= STALEST_S)
    vessel, ship = near_pairs(expected.xy, ships.xy, gate_m)
    doubt_m, declared_m, seen_m = expected.doubt_m[vessel], expected.length_m[vessel], ships.length_m[ship]
    sigmas = np.linalg.norm(expected.xy[vessel] - ships.xy[ship], axis=1) / doubt_m
    spread_m = 25 + 0.15 * declared_m
    likeness = np.exp(-(((seen_m - declared_m) / spread_m) ** 2) / 2) * LENGTHS_M / (2.5 * spread_m)
    gain = (  # log odds; the place follows Student's t, since a vessel may have turned
        np.log(SEA_FOR_A_STRANGER_M2 / (2 * np.pi * doubt_m**2))
        - 3 * np.log1p(sigmas**2 / 4)
        + np.nan_to_num(np.log(WRONG_LENGTHS + (1 - WRONG_LENGTHS) * likeness))
        - math.log(SUSPECT_ODDS) * ships.suspect[ship]
    )
    chosen = best_pairing(ship, vessel, gain)
    of_ship, of_vessel = np.full(len(ships.xy), -1), np.full(len(expected.xy), -1)
    of_ship[ship[chosen]], of_vessel[vessel[chosen]] = vessel[chosen], ship[chosen]
    status = np.full(len(ships.xy), "", object)
    doubtful = (doubt_m > SURE_M) | (seen_m > 3 * declared_m + 100)  # a yacht's report cannot vouch for a tanker
    status[ship[chosen]] = np.where(doubtful[chosen], "ambiguous", "matched")

    gains = dict(zip(zip(ship.tolist(), vessel.tolist(), strict=True), gain.clip(0).tolist(), strict=True))
    for (one, other), odds in gains.items():
        own, rival = of_ship[one], of_vessel[other]
        swapped = odds + gains.get((rival, own), 0)
        if (
            own != other
            and odds
            and gains.get((one, own), 0) + gains.get((rival, other), 0) - swapped < math.log(RIVAL_ODDS)
        ):
            status[[one, rival] if rival >= 0 else one] = "ambiguous"
    return Match(expected, of_ship, status, float(gain[chosen].sum()), heard)


def _covered(xy: NDArray, alone: NDArray, heard: NDArray) -> NDArray:
    """Whether a receiver would have heard each ship that is `alone`: it heard others nearby, or on every side.

    At the edge of what was heard, several silent ships together more likely show the end of reception.
    """
    from scipy.spatial import KDTree

    covered, xy = np.zeros(len(xy), bool), xy[alone]
    if not len(heard) or not len(xy):
        return covered
    places = np.unique(heard // 2000 @ [1, 1j], return_index=True)[1]
    away_m, nearest = KDTree(heard[places]).query(xy, 64)
    east, north = (np.vstack([heard[places], [[0, 0]]])[nearest] - xy[:, None]).transpose(2, 0, 1)
    bearings = np.arctan2(east, north)
    bearings = np.sort(np.where(away_m < SURROUNDED_M, bearings, bearings[:, :1]), 1)
    surrounded = np.diff(bearings, append=bearings[:, :1] + 2 * np.pi).max(1) < np.pi
    silent_m = KDTree(xy).query(xy, [SILENT_NEIGHBOURS + 1])[0][:, 0]
    covered[alone] = surrounded | (away_m[:, 0] < np.clip(silent_m, COVERED_M / 4, COVERED_M))
    return covered
