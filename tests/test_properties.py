"""Seeded properties of tiling, merging, geolocation, pairing and the readers."""

import contextlib
import csv
import io
import itertools
from datetime import UTC, datetime
from xml.etree.ElementTree import fromstring

import made
import numpy as np
import pytest
import rasterio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from sarship import SarshipError, boxes, pairing
from sarship.detection.candidates import Candidates, merge_views
from sarship.detection.tiles import cover
from sarship.maritime.ais.reports import read_reports
from sarship.pairing import best_pairing
from sarship.scenes.ground import Ground, metres_between
from sarship.scenes.sentinel1.range_doppler import RangeDoppler
from sarship.scenes.window import Window
from sarship.sheets import read_sheet
from sarship.simulation.orbits import Overpass

seeded = settings(
    derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
seeds, longitudes = st.integers(0, 2**32), st.floats(-180, 180) | st.sampled_from([179.99, -180.0])
NOW = datetime(2024, 2, 1, 17, 10, tzinfo=UTC)
AIS = b"mmsi,time,lat,lon,sog,name\n219000001,2024-02-01T17:10:05,57.5,10.25,12.5,ALBA\n"
NMEA = b"\\c:1706807405*00\\!AIVDM,1,1,,B,15NBj>PP1gG>1PVKTDTUJOv00<0M,0*09\n"


@seeded
@given(st.integers(1, 900), st.integers(1, 900), st.sampled_from([96, 128, 320]), st.sampled_from([8, 32]))
def test_windows_own_every_pixel_exactly_once(height, width, side, margin):
    owners = np.zeros((height, width), int)
    for top, left, rows, cols in cover(Window(0, 0, height, width), side, margin):
        assert max(rows, cols) <= side
        bottom, right = top + rows - margin * (top + rows < height), left + cols - margin * (left + cols < width)
        owners[top + margin * (top > 0) : bottom, left + margin * (left > 0) : right] += 1
    assert (owners == 1).all()


@seeded
@given(seeds, st.integers(0, 40), st.integers(1, 4))
def test_ships_seen_in_any_number_of_views_merge_to_one_box_each(seed, count, views):
    rng = np.random.default_rng(seed)
    corners = 60.0 * rng.permutation(np.argwhere(np.ones((7, 7))))[:count]
    xyxy = np.hstack([corners, corners + rng.uniform(12, 50, (count, 2))])
    seen = [
        Candidates.of(xyxy + rng.uniform(-1, 1, xyxy.shape), rng.random(count), np.zeros(count, int))
        for _ in range(views)
    ]
    merged = merge_views(seen)
    assert len(merged) == count
    assert (boxes.ious(xyxy[:, None], merged.xyxy).max(1, initial=0) > 0.6).all()
    np.testing.assert_array_equal(np.sort(merged.score), np.sort(np.max([view.score for view in seen], 0)))


@seeded
@given(longitudes, st.floats(-79, 79), st.booleans(), seeds)
def test_any_pass_reproduces_its_grid_and_the_flat_map_undoes_it(lon, lat, ascending, seed):
    geometry = RangeDoppler(fromstring(Overpass((lon, lat), 6000, 9000, NOW, ascending).annotation("VV")))
    nodes, colrow = geometry.nodes, np.random.default_rng(seed).random((50, 2)) * [9000, 6000]
    assert metres_between(geometry.lonlat(nodes[:, :2] + 0.5, nodes[:, 4]), nodes[:, 2:4]).max() < 1
    ground, lonlat = Ground(geometry, 6000, 9000), geometry.lonlat(colrow)
    assert np.abs(ground.pixels(ground.xy(lonlat)) - colrow).max() < 0.5
    assert metres_between(ground.lonlat(ground.xy(lonlat)), lonlat).max() < 0.01
    assert all(any(w <= x <= e and s <= y <= n for w, s, e, n in ground.boxes(0)) for x, y in lonlat)


@seeded
@given(seeds)
def test_the_pairing_is_the_best_there_is(seed):
    gains = np.random.default_rng(seed).normal(0.3, 1, (4, 5))
    first, second = np.indices(gains.shape).reshape(2, -1)
    chosen = best_pairing(first, second, gains.ravel())
    assert len(set(first[chosen])) == len(set(second[chosen])) == len(chosen)
    best = max(gains[range(4), order].clip(0).sum() for order in itertools.permutations(range(5), 4))
    assert gains.ravel()[chosen].sum() == pytest.approx(best)


@seeded
@given(st.lists(st.tuples(st.text('ab ,;"=é', max_size=6), st.floats(-90, 90)), min_size=1), st.sampled_from(",;\t"))
def test_any_table_that_csv_writes_is_read_back(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("Name", "Lat"), *rows])
    sheet = read_sheet(made.write_text(tmp_path / "a.csv", text.getvalue()), {"name": ("name",), "lat": ("lat",)}, {})
    assert list(zip(sheet.texts("name"), sheet.numbers("lat"), strict=True)) == [
        (name.strip(), lat) for name, lat in rows
    ]


def damaged(content, seed):
    rng, changed = np.random.default_rng(seed), bytearray(content)
    for place in rng.integers(min(len(content), 400), size=rng.integers(1, 6)):
        changed[place] = rng.choice([rng.integers(256), *b'\n\r,"9'])
    return bytes(changed[: rng.choice([len(changed), rng.integers(len(changed))])])


@settings(seeded, max_examples=150)
@given(st.sampled_from([AIS, NMEA]), seeds)
def test_a_damaged_ais_file_is_read_or_refused_but_never_crashes(tmp_path, content, seed):
    (tmp_path / "a").write_bytes(damaged(content + content.splitlines(True)[-1], seed))
    with contextlib.suppress(SarshipError):
        assert len(read_reports([tmp_path / "a"], [(-180, -90, 180, 90)], NOW).positions) <= 2


@settings(seeded, max_examples=100)
@given(seeds)
def test_a_damaged_tiff_is_searched_or_refused_but_never_crashes(detector, tmp_path, seed):
    with rasterio.Env(GDAL_PAM_ENABLED=False):
        path = made.write_raster(tmp_path / f"{seed}.tif", made.sea(40, 40).astype(np.uint16), **made.UTM)
    path.write_bytes(damaged(path.read_bytes(), seed))
    with contextlib.suppress(SarshipError):
        assert len(detector.detect(path).scenes) == 1


@pytest.mark.parametrize("seed", range(5))
def test_pairing_in_parts_gains_as_much_as_the_best_of_all(seed, monkeypatch):
    monkeypatch.setattr(pairing, "PAIRS_AT_ONCE", 20)
    rng = np.random.default_rng(seed)
    first, second = pairing.near_pairs(rng.random((300, 2)), rng.random((250, 2)), 0.04)
    gain, table = rng.uniform(-0.2, 1, len(first)), np.zeros((300, 250))
    table[first, second] = gain.clip(0)
    chosen = pairing.best_pairing(first, second, gain)
    assert len(set(first[chosen])) == len(set(second[chosen])) == len(chosen)
    assert gain[chosen].sum() == pytest.approx(table[linear_sum_assignment(table, maximize=True)].sum())
