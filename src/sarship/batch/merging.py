"""One table from many scenes, in which a ship that two slices of one pass both show is counted once."""

from collections.abc import Sequence

import numpy as np

from sarship.detection.detections import BESIDE, Detections
from sarship.pairing import near_pairs
from sarship.scenes.ground import EARTH_RADIUS_M, to_unit_vectors
from sarship.table import Table

SAME_PASS_S = 70.0  # a file may have only its slice's start, and a slice lasts up to a minute
SAME_PLACE_M, CUT_SHARE = 80.0, 1.1  # the halves of a hull that a slice's edge cuts are each other's length apart


def merge(parts: Sequence[Detections]) -> Detections:
    """The poorer sighting of each such ship is set aside."""
    ships = Detections.concatenate(parts)
    known = np.flatnonzero(~np.isnan(ships.lon) & ~np.isnat(ships.time))
    if not len(known):
        return ships
    place = EARTH_RADIUS_M * to_unit_vectors(np.column_stack([ships.lon, ships.lat])[known])
    seconds = ships.time[known].astype(np.int64) / 1000
    reach_m = np.fmax(SAME_PLACE_M, CUT_SHARE * ships.length_m[known]).clip(max=250)
    # Time is a fourth coordinate, or a port seen a thousand times would give a million pairs.
    points = np.column_stack([place, seconds * SAME_PLACE_M / SAME_PASS_S])
    first, second = near_pairs(points, points, np.hypot(reach_m, SAME_PLACE_M))
    apart_m = np.linalg.norm(place[first] - place[second], axis=1)
    same = (apart_m <= reach_m[first]) & (np.abs(seconds[first] - seconds[second]) <= SAME_PASS_S)
    same &= ships.scene[known[first]] != ships.scene[known[second]]

    rank = ships.score + (ships.ais_status == "matched")
    stands_for: dict[int, int] = {}
    used: set[tuple[int, str]] = set()  # two ships side by side in one scene are not both the one in another
    for pair in known[np.column_stack([first, second])[same][np.argsort(apart_m[same], kind="stable")]].tolist():
        kept, dropped = sorted(pair, key=lambda row: (-rank[row], row))
        turns = {(kept, ships.scene[dropped]), (dropped, ships.scene[kept])}
        if not turns & used and dropped not in stands_for:
            stands_for[dropped] = kept
            used |= turns
    twice = np.isin(np.arange(len(ships)), list(stands_for))
    reasons = [f"duplicate: also seen in {ships.scene[stands_for[row]]}" for row in np.flatnonzero(twice).tolist()]
    rejected = Table.join([ships.rejected, Table(BESIDE["rejected"], ships[twice].columns | {"reason": reasons})])
    beside = ships.beside | {"rejected": rejected, "unseen": _never_seen(ships)}
    return Detections.concatenate([Detections(ships[~twice].columns, ships.scenes, ships.class_names, beside)])


def _never_seen(ships: Detections) -> Table:
    """The vessels that no slice of their pass showed, each once."""
    times: dict[str, list[np.datetime64]] = {}
    for mmsi, time in zip(ships.mmsi, ships.time, strict=True):
        times.setdefault(mmsi, []).append(time)
    unseen, keep = ships.unseen, []
    for mmsi, time in zip(unseen.mmsi, unseen.time, strict=True):
        keep.append(
            all(abs(time - other) / np.timedelta64(1, "s") > SAME_PASS_S for other in times.setdefault(mmsi, []))
        )
        times[mmsi].append(time)
    return unseen[np.array(keep, bool)]
