import csv
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import made
import numpy as np
import pytest

from sarship import Detector, SarshipError, open_scene
from sarship.maritime.ais.matching import Sighted, along_track_shift, match
from sarship.maritime.ais.reports import read_reports
from sarship.scenes.ground import METRES_A_DEGREE
from sarship.simulation.products import SimulatedProduct

TIME = datetime(2024, 6, 21, 17, 10, 30)
KNOT = 1852 / 3600


def track(mmsi, lonlat, knots=0.0, course=90.0, seconds=(-120, -60, 60, 120), time=TIME, name="", length=220):
    """Reports of a vessel that passes `lonlat` at `time`."""
    way = (
        knots
        * KNOT
        * np.array([np.sin(np.radians(course)) / np.cos(np.radians(lonlat[1])), np.cos(np.radians(course))])
    )
    rows = []
    for second in seconds:
        lon, lat = lonlat + way * second / METRES_A_DEGREE
        rows.append([mmsi, time + timedelta(seconds=second), (lon + 180) % 360 - 180, lat, knots, course, name, length])
    return rows


def write(path, *tracks):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["mmsi", "time", "lon", "lat", "sog", "cog", "name", "length"], *(r for t in tracks for r in t)]
        )
    return path


def matched(scene, ais, colrow, length_m=220, hours=0):
    ground = scene.ground
    xy = ground.xy(scene.geolocation.lonlat(np.array(colrow, float)))
    ships = Sighted(xy, np.broadcast_to(length_m, len(xy)), np.zeros(len(xy), bool))
    result = match(
        scene, ships, read_reports([ais], ground.boxes(50_000), scene.time, hours), lambda xy: np.ones(len(xy), bool)
    )
    return result, [int(result.expected.mmsi[each]) if each >= 0 else None for each in result.vessel]


@pytest.fixture
def wide(tmp_path):
    """200 km of the Atlantic with no radar geometry, and the longitude and latitude of its pixels of 10 m."""
    scene = open_scene(made.write_raster(tmp_path / "a.tif", made.sea(8, 20_000), **made.UTM), time=TIME)
    return scene, lambda col, row: scene.geolocation.lonlat(np.array([[col, row]], float))[0]


def test_the_worked_case_of_the_shift():
    """At 850 km, 7590 m/s and 38 degrees, a ship that moves straight away at 12 knots is imaged 426 m behind."""
    lag_seconds, east = 850_000 / 7590 * np.sin(np.radians(38)), np.array([[12 * KNOT, 0]])
    assert along_track_shift(east, np.array([0, 1]), lag_seconds)[0] == pytest.approx([0, -426], abs=1)
    assert along_track_shift(-east, np.array([0, -1]), lag_seconds)[0] == pytest.approx([0, 426], abs=1)


@pytest.mark.parametrize(("ending", "away_deg", "northward"), [("3768.zip", 79, -1), ("5371.SAFE", 280, 1)])
def test_a_ship_moving_away_is_expected_south_on_a_real_ascending_pass_and_north_on_a_descending(
    data, tmp_path, ending, away_deg, northward
):
    scene, colrow = (
        open_scene(next((data / "products").glob(f"*{ending}"))),
        np.array([[11_400.0, 8000]]),
    )  # at 38 degrees
    true = scene.geolocation.lonlat(colrow)
    ais = write(tmp_path / "a.csv", track(1, true[0], 12, away_deg, time=scene.times(colrow)[0].item()))
    ((east, north),) = matched(scene, ais, colrow)[0].expected.xy - scene.ground.xy(true)
    assert (np.hypot(east, north), north) == (pytest.approx(426, abs=15), pytest.approx(northward * 420, abs=20))


@pytest.mark.parametrize("ascending", [True, False])
def test_300_ships_with_turns_gaps_and_an_anchorage(tmp_path, ascending):
    product = SimulatedProduct((-33, 45), 8000, 10_000, 300, ascending=ascending, seed=7 + ascending)
    truth = product.write(tmp_path / "a.SAFE", tmp_path / "a.csv", pixels=False)
    rng, silent = np.random.default_rng(0), truth.traffic.silent
    seen = truth.colrow + rng.normal(0, 2, (300, 2)), truth.traffic.length_m + rng.normal(0, 25, 300)
    result, mmsi = matched(open_scene(tmp_path / "a.SAFE"), tmp_path / "a.csv", *seen)
    dark = result.status == "dark"
    assert (mmsi == truth.traffic.mmsi)[~silent].mean() >= 0.97
    assert min(dark[silent].mean(), silent[dark].mean()) >= 0.95


@pytest.mark.parametrize("rows", [0, 43, -43])
def test_a_ship_at_12_knots_across_track_is_matched_where_the_geometry_is_unknown(wide, tmp_path, rows):
    scene, at = wide
    result, mmsi = matched(scene, write(tmp_path / "a.csv", track(1, at(500, 4), 12)), [(500, 4 + rows), (900, 4)])
    assert (mmsi, result.status.tolist()) == ([1, None], ["matched", "dark"])


def test_pairs_are_gated_before_they_are_assigned(wide, tmp_path):
    scene, at = wide
    ais = write(tmp_path / "a.csv", *(track(nth, at(100 * nth, 100 * nth)) for nth in (1, 2, 3)))
    result, mmsi = matched(scene, ais, [(101, 101), (201, 201), (50, 50)])
    assert (mmsi, result.expected.mmsi[result.unseen].tolist()) == ([1, 2, None], [3])


def test_length_tells_two_vessels_apart_and_without_it_they_are_ambiguous(wide, tmp_path):
    scene, at = wide
    ais = write(tmp_path / "a.csv", track(1, at(500, 0), length=300), track(2, at(500, 8), length=80))
    result, mmsi = matched(scene, ais, [(495, 4), (505, 4)], [85, 290])
    assert (mmsi, set(result.status)) == ([2, 1], {"matched"})
    assert set(matched(scene, ais, [(495, 4), (505, 4)], np.nan)[0].status) == {"ambiguous"}


@pytest.mark.parametrize(("lon", "days", "words"), [(0, 1, "from 2024-06-22"), (20, 0, "no report in this area")])
def test_a_file_for_another_day_or_sea_is_no_coverage(wide, tmp_path, lon, days, words):
    scene, at = wide
    ais = write(tmp_path / "a.csv", track(1, at(500, 4) + np.array([lon, 0]), time=TIME + timedelta(days)))
    result, _ = matched(scene, ais, [(500, 4), (900, 4)])
    assert set(result.status) == {"no_coverage"}
    assert words in result.notes[0]


def test_coverage_is_decided_for_each_ship(wide, tmp_path):
    scene, at = wide
    heard = range(500, 8000, 1000)
    ais = write(tmp_path / "a.csv", *(track(col, at(col, 4)) for col in heard))
    result, _ = matched(scene, ais, [(col, 4) for col in (*heard, 3000, 12_000, 19_000)])
    assert result.status[-3:].tolist() == ["dark", "no_coverage", "no_coverage"]


@pytest.mark.parametrize(("nth", "jump_deg"), [(0, 0.3), (1, 0.3), (1, 0.012), (2, 0.012), (3, 0.012)])
def test_only_a_jumped_report_is_dropped(wide, tmp_path, nth, jump_deg):
    scene, at = wide
    rows = track(1, at(500, 4), 10, 0)
    rows[nth][2] += jump_deg
    rows[2][4] = 102.3 if jump_deg > 0.1 else 10
    result, mmsi = matched(scene, write(tmp_path / "a.csv", rows), [(500, 4)])
    assert (mmsi, len(result.expected.xy)) == ([1], 1)
    assert np.linalg.norm(result.expected.xy - scene.ground.xy(at(500, 4)[None])) < 100


def test_two_vessels_that_use_one_mmsi_are_both_matched(wide, tmp_path):
    scene, at = wide
    ais = write(tmp_path / "a.csv", track(1, at(500, 4), 8, 0), track(1, at(9000, 4), 8, 180, (-100, -30, 40, 110)))
    assert matched(scene, ais, [(500, 4), (9000, 4)])[1] == [1, 1]


def test_a_clock_in_local_time_is_said_and_calls_no_ship_dark(wide, tmp_path):
    scene, at = wide
    cols, day = range(500, 5000, 700), range(-9000, 3600, 60)
    ais = write(tmp_path / "a.csv", *(track(col, at(col, 4), 3, 0, day, TIME + timedelta(hours=2)) for col in cols))
    result, _ = matched(scene, ais, [(col, 4) for col in cols])
    assert (set(result.status), "--ais-utc-offset 2" in result.notes[0]) == ({"no_coverage"}, True)
    assert matched(scene, ais, [(col, 4) for col in cols], hours=2)[1] == list(cols)


def test_a_wrong_time_of_the_image_calls_no_ship_dark(wide, tmp_path):
    scene, at = wide
    cols = range(500, 5000, 700)
    ais = write(
        tmp_path / "a.csv",
        *(track(col, at(col, 4), 12, 0, range(-1800, 1800, 60), TIME + timedelta(minutes=20)) for col in cols),
    )
    result, _ = matched(scene, ais, [(col, 4) for col in cols])
    assert (set(result.status), "check the image's time" in result.notes[0]) == ({"no_coverage"}, True)


@pytest.mark.parametrize(("lon", "lat"), [(179.975, -30), (0, 80)])
def test_ais_across_180_and_at_80_north(tmp_path, lon, lat):
    path = made.write_raster(tmp_path / "S1A_20240621T171030.tif", made.three_ships(), **made.placed_at(lon, lat))
    places = open_scene(path).geolocation.lonlat(np.array(made.THREE_SHIPS, float))
    ais = write(tmp_path / "a.csv", *(track(nth + 1, place, 5) for nth, place in enumerate(places)))
    ships = Detector(ais=ais).detect(path)
    assert ships.mmsi[np.argsort(ships.col)].tolist() == ["000000001", "000000002", "000000003"]


def test_a_vessel_that_ais_puts_on_a_ghost_is_a_ship(tmp_path):
    pixels = made.hull(made.hull(made.sea(900, 400), 150, 200, level=4000), 150, 663, level=400)
    product = made.product(tmp_path / "a.SAFE", pixels)
    place = open_scene(product).geolocation.lonlat(np.array([[150.0, 663]]))[0]
    ships = Detector(ais=write(tmp_path / "a.csv", track(1, place))).detect(product)
    assert (ships.ais_status[np.argsort(ships.row)].tolist(), len(ships.rejected)) == (["dark", "matched"], 0)


def test_a_vessels_name_stays_text_and_vessels_not_seen_are_listed(command, tmp_path):
    path = made.write_raster(tmp_path / "a.tif", made.three_ships(), **made.UTM)
    places = open_scene(path).geolocation.lonlat(np.array([made.THREE_SHIPS[0], (300, 60), (900, 60)], float))
    ais = write(tmp_path / "a.csv", *map(track, (1, 2, 3), places))
    ais.write_text(ais.read_text().replace(",,220", ",=CMD(<script>),220"))
    assert "Give it with --time" in command("detect", path, "--ais", ais).err
    for out in ("s.csv", "s.kml"):
        assert command("detect", path, "--ais", ais, "--time", "2024-06-21 17:10:30", "-o", out).status == 0
    (unseen,) = csv.DictReader(Path("s.unseen.csv").read_text().splitlines())
    assert (unseen["mmsi"], unseen["ais_name"], round(float(unseen["col"]))) == ("000000002", "'=CMD(<script>)", 300)
    assert "'=CMD(" in Path("s.csv").read_text()
    assert ElementTree.parse("s.kml").findtext(".//*[@name='ais_name']/*") == "=CMD(&lt;script&gt;)"
    assert "is an input" in command("detect", path, "--ais", ais, "-o", ais, "--overwrite").err


def test_a_scene_without_ships_still_lists_its_vessels_and_has_a_report(tmp_path):
    path = made.write_raster(tmp_path / "20240621T171030.tif", made.sea(300, 400), **made.UTM)
    ais = write(tmp_path / "a.csv", track(1, open_scene(path).geolocation.lonlat(np.array([[99.0, 99]]))[0]))
    ships = Detector(ais=ais, exclude=made.write_text(tmp_path / "none.csv", "lon,lat\n"), pictures=True).detect(path)
    ships.report(tmp_path / "a.html")
    assert (len(ships), ships.unseen.mmsi.tolist(), len(ships.save(tmp_path / "a.gpkg"))) == (0, ["000000001"], 3)


def test_of_daily_files_only_the_scenes_days_are_read(wide, tmp_path):
    scene, at = wide
    files = [
        write(tmp_path / "aisdk-2024-06-21.csv", track(1, at(500, 4))),
        made.write_text(tmp_path / "aisdk-2024-06-25.csv", "?"),
    ]
    assert len(read_reports(files, scene.ground.boxes(0), scene.time).positions) == 4


def test_ais_needs_a_place(tmp_path):
    with pytest.raises(SarshipError, match="not georeferenced, which --ais needs"):
        Detector("cfar", ais=write(tmp_path / "a.csv")).detect(made.three_ships())
