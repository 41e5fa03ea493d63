"""The register of fixed structures: what stands in one place on date after date."""

import numpy as np
import shapely
from numpy.typing import NDArray

from sarship.detection.detections import Detections
from sarship.scenes.ground import EARTH_RADIUS_M, from_unit_vectors, to_unit_vectors
from sarship.table import TEXT, Schema, Table

REGISTER: Schema = {
    "id": (np.int64, 0),
    "lon": (float, 6),
    "lat": (float, 6),
    "radius_m": (float, 0),
    "length_m": (float, 0),
    "dates_seen": (np.int64, 0),
    "dates_searched": (np.int64, 0),
    "first_seen": TEXT,
    "last_seen": TEXT,
}
FEWEST_DATES, STEADY_SHARE = 3, 0.7  # of the dates on which its place was searched, from its first sighting on
SAME_PLACE_M = 50.0  # a tall thing leans this far towards the radar; a ship at anchor swings further
RADIUS_M = 100.0
# Among ships that come and go, three in one spot prove nothing. There a structure must be seen this often.
BUSY_M, BUSY_SHIPS_A_DATE, BUSY_DATES, BUSY_SHARE = 1500.0, 2.0, 8, 0.9


def fixed_structures(ships: Detections) -> Table:
    """Platforms, turbines and islets among the ships of many scenes, as a table that `exclude` takes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    excluded = ships.rejected[np.array([why.startswith("known structure") for why in ships.rejected.reason], bool)]
    rows = Table.join([Table(excluded.schema, ships.columns), excluded])
    rows = rows[~np.isnan(rows.lon) & ~np.isnat(rows.time)]
    place, date = (
        EARTH_RADIUS_M * to_unit_vectors(np.column_stack([rows.lon, rows.lat])),
        rows.time.astype("datetime64[D]"),
    )
    if len(np.unique(date)) < FEWEST_DATES:
        return Table(REGISTER, dict.fromkeys(REGISTER, ()))
    # Sightings are linked through a fine grid, so that a platform seen a thousand times is not a million pairs.
    spots, spot = np.unique(np.round(place / 10) * 10, axis=0, return_inverse=True)
    pairs = KDTree(spots).query_pairs(SAME_PLACE_M, output_type="ndarray")
    cluster = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(len(spots),) * 2))[1][spot]
    members = np.split(np.argsort(cluster, kind="stable"), np.cumsum(np.bincount(cluster))[:-1])
    members = [own for own in members if len(own) >= FEWEST_DATES and _stands_still(rows[own], place[own], date[own])]

    centres = np.array([place[own].mean(0) for own in members]).reshape(-1, 3)
    lonlat, first = from_unit_vectors(centres), np.array([date[own].min() for own in members], date.dtype)
    seen = np.array([len(set(date[own])) for own in members], int)
    looks = _dates_searched(ships, lonlat)
    searched = np.maximum([sum(day >= since for day in days) for days, since in zip(looks, first, strict=True)], seen)
    steady = seen >= STEADY_SHARE * searched

    passing = np.ones(len(rows), bool)
    passing[np.concatenate([[], *(members[nth] for nth in np.flatnonzero(steady))]).astype(int)] = False
    dates = np.maximum([len(days) for days in looks], seen)
    passers = KDTree(place[passing]).query_ball_point(centres, BUSY_M, return_length=True) / dates
    fellows = KDTree(centres[steady]).query_ball_point(centres, BUSY_M, return_length=True)
    busy = (passers >= BUSY_SHIPS_A_DATE) & (passers > fellows)
    fixed = np.flatnonzero(steady & (~busy | ((seen >= BUSY_DATES) & (seen >= BUSY_SHARE * searched))))
    length_m = np.array([np.median(np.nan_to_num(rows.length_m[members[nth]])) for nth in fixed])
    columns = {"id": np.arange(1, len(fixed) + 1), "lon": lonlat[fixed, 0], "lat": lonlat[fixed, 1]}
    columns |= {"radius_m": RADIUS_M + length_m / 2, "length_m": np.where(length_m > 0, length_m, np.nan)}
    columns |= {"dates_seen": seen[fixed], "dates_searched": searched[fixed], "first_seen": first[fixed].astype(str)}
    return Table(REGISTER, columns | {"last_seen": [str(date[members[nth]].max()) for nth in fixed]})


def _stands_still(sightings: Table, place: NDArray, date: NDArray) -> bool:
    """One thing of one size in one spot, which AIS does not know as a vessel. A berth has ships of many sizes."""
    length_m = np.nan_to_num(sightings.length_m)
    return bool(
        len(set(date)) >= FEWEST_DATES
        and np.quantile(np.linalg.norm(place - place.mean(0), axis=1), 0.9) <= SAME_PLACE_M
        and length_m.std() <= 20 + 0.15 * length_m.mean()
        and (sightings.ais_status == "matched").mean() < 0.5
    )


def _dates_searched(ships: Detections, lonlat: NDArray) -> list[set[np.datetime64]]:
    dates = {scene.name: np.datetime64(scene.time[:10]) for scene in ships.scenes if scene.time}
    looks: list[set[np.datetime64]] = [set() for _ in lonlat]
    for area, point in shapely.STRtree(shapely.points(lonlat)).query(ships.searched.geometry, "intersects").T:
        if (name := ships.searched.scene[area]) in dates:
            looks[point].add(dates[name])
    return looks
