"""Ships seen twice, and things seen on date after date."""

import made
import numpy as np
import rasterio
import shapely

from sarship import Detections, Detector
from sarship.batch.merging import merge
from sarship.batch.structures import fixed_structures
from sarship.detection.detections import BESIDE, SceneSummary
from sarship.outputs.tables import write_csv
from sarship.scenes.ground import METRES_A_DEGREE
from sarship.table import Table


def test_a_ship_in_two_slices_of_one_pass_counts_once_but_not_on_another_pass(detector, tmp_path):
    pixels = made.hull(made.hull(made.three_ships(), 100, 150, 12, angle=90), 112, 150, 12, angle=90)

    def part(name, top, bottom):
        transform = made.UTM["transform"] @ rasterio.Affine.translation(0, top)
        return detector.detect(
            made.write_raster(tmp_path / name, pixels[top:bottom], crs=made.UTM["crs"], transform=transform)
        )

    north = part("20240621T171030.tif", 0, 190)
    ships = merge([north, part("20240621T171055.tif", 110, 300)])
    assert (ships.id.tolist(), [why[:9] for why in ships.rejected.reason]) == ([1, 2, 3, 4, 5], ["duplicate"] * 3)
    assert len(merge([north, part("20240622T171030.tif", 110, 300)])) == 8


def seen(day, metres, length_m=60.0, area=(-1, -1, 1, 1), **columns):
    """What one date shows at these metres east and north of 0 N 0 E."""
    lon, lat = np.reshape(metres, (-1, 2)).T / METRES_A_DEGREE
    time = f"2024-06-{day + 1:02}T17:10:30"
    summary = SceneSummary(str(day), 1, 1, "amplitude", True, 1, 1, len(lon), 0, time=time)
    searched = Table(BESIDE["searched"], {"scene": [str(day)], "geometry": shapely.box(*area)})
    columns |= {
        "scene": str(day),
        "lon": lon,
        "lat": lat,
        "time": time,
        "length_m": length_m,
        "score": np.ones(len(lon)),
    }
    return Detections(columns, [summary], beside={"searched": searched})


def register(dates):
    table = fixed_structures(Detections.concatenate(dates))
    return sorted(np.round(np.column_stack([table.lon, table.lat]) * METRES_A_DEGREE, -2).tolist())


def test_a_wind_farm_seen_on_three_dates_is_registered_and_on_two_is_not():
    rng, farm = np.random.default_rng(0), 700.0 * np.argwhere(np.ones((5, 5)))
    dates = [
        seen(day, np.vstack([farm + rng.normal(0, 12, farm.shape), rng.uniform(0, 3000, (2, 2))])) for day in range(3)
    ]
    assert (register(dates), register(dates[:2])) == (farm.tolist(), [])


def test_a_busy_anchorage_is_not_registered_but_a_platform_beside_it_is():
    rng, berths = np.random.default_rng(1), 450.0 * np.argwhere(np.ones((8, 8)))
    for count in (3, 5, 25):
        dates = [
            seen(day, np.vstack([berths + rng.normal(0, 60, berths.shape), [9000, 0]]), 180) for day in range(count)
        ]
        assert register(dates) == [[9000, 0]]


def test_a_berth_a_known_vessel_and_a_thing_that_left_are_no_structures():
    assert register([seen(day, [0, 0], length) for day, length in enumerate((90, 300, 180))]) == []
    assert register([seen(day, [0, 0], ais_status="matched") for day in range(3)]) == []
    stays = [seen(day, [0, 0]) for day in range(3)]
    assert register(stays + [seen(day, []) for day in range(3, 9)]) == []
    assert register(stays + [seen(day, [], area=(5, 5, 6, 6)) for day in range(3, 9)]) == [[0, 0]]


def test_exclude_takes_the_register(detector, tmp_path):
    def scene(day):
        pixels = made.hull(made.hull(made.sea(300, 400, day), 300, 200, 6, 5), 60 + 40 * day, 70)
        return made.write_raster(tmp_path / f"2024060{day}T171030.tif", pixels, **made.UTM)

    write_csv(fixed_structures(merge([detector.detect(scene(day)) for day in (1, 2, 3)])), tmp_path / "structures.csv")
    ships = Detector(exclude=tmp_path / "structures.csv").detect(scene(4))
    made.assert_ships_at(ships, [(220, 70)])
    made.assert_ships_at(ships.rejected, [(300, 200)])
