"""The built-in coastline and users' own, areas of interest, and known structures."""

import json
from pathlib import Path

import made
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely

from sarship import Detector, SarshipError, open_scene
from sarship.maritime.areas import read_geometries
from sarship.maritime.coastline import Coastline
from sarship.maritime.land import shore_m

SHIPS = [(100, 100), (620, 200), (900, 300)]


def scene_at(path, lon, lat, pixels=None):
    if pixels is None:
        pixels = made.sea(400, 1200)
        for col, row in SHIPS:
            made.hull(pixels, col, row)
    return made.write_raster(path, pixels.astype(np.uint16), **made.placed_at(lon, lat))


def shapes(path, scene, *colrow_boxes):
    """GeoJSON of boxes given in the scene's pixels."""
    locate = open_scene(scene).geolocation.lonlat
    polygons = [shapely.transform(shapely.box(*box), locate) for box in colrow_boxes]
    path.write_text(shapely.to_geojson(shapely.multipolygons(polygons)))
    return path


def test_land_is_skipped_but_a_ship_at_a_quay_that_the_coastline_covers_is_kept(tmp_path):
    scene = scene_at(tmp_path / "a.tif", -33, 45)
    ships = Detector(land=shapes(tmp_path / "land.geojson", scene, (600, -500, 5000, 900))).detect(scene)
    made.assert_ships_at(ships, SHIPS[:2])
    assert ships.shore_km[np.argsort(ships.col)] == pytest.approx([5, 0], abs=0.05)
    assert ships.searched.area_km2 == pytest.approx([6.6 * 4], rel=0.04)
    assert shapely.contains_xy(ships.searched.geometry[0], ships.lon, ships.lat).all()


def test_a_bright_thing_amid_land_just_inside_the_coast_is_set_aside(tmp_path):
    pixels = made.sea(400, 1200)
    pixels[:, 600:] *= 3
    scene = scene_at(tmp_path / "a.tif", -33, 45, made.hull(pixels, 640, 200, level=3000))
    ships = Detector("cfar", land=shapes(tmp_path / "land.geojson", scene, (600, -500, 5000, 900))).detect(scene)
    assert (len(ships), ships.rejected.reason.tolist()) == (0, ["on land: by land.geojson"])


def test_an_islet_that_looks_like_a_ship_is_set_aside(tmp_path):
    scene = scene_at(tmp_path / "a.tif", -33, 45)
    ships = Detector(land=shapes(tmp_path / "land.geojson", scene, (612, 196, 628, 204))).detect(scene)
    made.assert_ships_at(ships, SHIPS[::2])
    assert ships.rejected.reason.tolist() == ["on land: an islet of land.geojson"]


def test_a_lake_is_never_a_quiet_zero(command, tmp_path):
    scene = scene_at(tmp_path / "michigan.tif", -87, 43.5)
    status, _, err = command("detect", scene, "-o", "ships.csv")
    assert (status, "no water searched" in err, "Lakes" in err, "--land none" in err) == (0, True, True, True)
    assert not Path("ships.searched.csv").exists()
    made.assert_ships_at(Detector(land="none").detect(scene), SHIPS)


def test_smooth_water_inland_of_a_searched_coast_is_pointed_out(tmp_path, detector):
    (summary,) = detector.detect(scene_at(tmp_path / "a.tif", -1.28, 44.4)).scenes  # the Landes, a straight coast
    assert summary.searched_px > 0
    assert "looks like open water" in summary.notes[0]


@pytest.mark.parametrize(
    ("lon", "lat", "km"),
    [
        (-123.393, -48.877, 2688),  # Point Nemo
        (1.45, 51.0, 15),  # the Strait of Dover
        (180, -16.9, -3),  # inside Taveuni, through which 180 degrees runs
        (2.0, 47.0, -251),  # a corner of four squares, in the middle of France
    ],
)
def test_distance_to_shore_anywhere(tmp_path, lon, lat, km):
    ground = open_scene(scene_at(tmp_path / "a.tif", lon, lat)).ground
    found_km = shore_m(Coastline(), ground, np.array([[lon - 1e-7, lat]]))[0] / 1000
    assert found_km == pytest.approx(km, rel=0.02, abs=2)


def test_a_scene_across_180_has_its_land_and_a_footprint_in_two_parts(tmp_path, detector):
    at_sea = detector.detect(scene_at(tmp_path / "sea.tif", 179.94, -30))
    assert sorted(np.sign(at_sea.lon)) == [-1, -1, 1]
    widths = np.ptp(shapely.bounds(shapely.get_parts(at_sea.searched.geometry[0]))[:, ::2], axis=1)
    assert (len(widths), widths.sum()) == (2, pytest.approx(0.124, abs=0.003))
    assert detector.detect(scene_at(tmp_path / "chukotka.tif", 179.9, 67.5)).scenes[0].status == "no water searched"
    made.assert_ships_at(Detector(aoi="179.99,-31,-179.98,-29").detect(tmp_path / "sea.tif"), SHIPS[1:2])


def test_land_and_sea_at_80_north(tmp_path, detector):
    assert detector.detect(scene_at(tmp_path / "greenland.tif", -45, 80)).scenes[0].status == "no water searched"
    made.assert_ships_at(detector.detect(scene_at(tmp_path / "fram.tif", 0, 80)), SHIPS)


def test_an_area_of_interest_in_any_crs_keeps_only_its_ships(tmp_path):
    scene = made.write_raster(tmp_path / "a.tif", made.three_ships(), **made.UTM)
    box = shapely.box(*rasterio.transform.array_bounds(200, 250, made.UTM["transform"]))
    pyogrio.raw.write(
        tmp_path / "aoi.gpkg", shapely.to_wkb([box]), [], [], geometry_type="Polygon", crs=made.UTM["crs"]
    )
    made.assert_ships_at(Detector(aoi=tmp_path / "aoi.gpkg").detect(scene), made.THREE_SHIPS[:2])
    (summary,) = Detector(aoi=(0, 0, 1, 1)).detect(scene).scenes
    assert (summary.status, summary.notes) == ("no water searched", ("it lies outside the area of interest",))


@pytest.mark.parametrize(
    "form", ["lon,lat\n{lon},{lat}\n", "\ufeffOur turbines\r\n\r\nName;Latitude;Longitude\r\nT1;{Lat};{Lon}\r\n;;\r\n"]
)
def test_known_structures_are_set_aside_beside_the_ships(command, tmp_path, form):
    scene = scene_at(tmp_path / "a.tif", -33, 45)
    ((lon, lat),) = open_scene(scene).geolocation.lonlat(np.array([[105.0, 104]])).tolist()
    text = form.format(lon=lon, lat=lat, Lon=str(lon).replace(".", ","), Lat=str(lat).replace(".", ","))
    assert (
        command("detect", scene, "--exclude", made.write_text(tmp_path / "t.csv", text), "-o", "s.geojson").status == 0
    )
    (aside,) = json.loads(Path("s.rejected.geojson").read_text())["features"]
    assert (round(aside["properties"]["col"], -1), aside["properties"]["reason"]) == (100, "known structure: in t.csv")

    assert command("detect", scene, "-o", "s.geojson", "--overwrite").status == 0
    assert not Path("s.rejected.geojson").exists()


@pytest.mark.parametrize(
    ("option", "name", "text", "message"),
    [
        ("aoi", "a.geojson", '{"type": "Point", "coordinates": [1, 2]}', "no polygons"),
        (
            "land",
            "a.geojson",
            '{"type": "Polygon", "coordinates": [[[5e5, 5e6], [6e5, 5e6], [6e5, 6e6]]]}',
            "not longitude",
        ),
        ("land", "a.geojson", "{", "cannot be read"),
        ("land", "a.geojson", "<OGRVRTDataSource></OGRVRTDataSource>", "points at other data"),
        ("exclude", "a.geojson", '{"type": "Feature", "geometry": {"type": "Dot", "coordinates": [1, 2]}}', "no shape"),
        ("exclude", "a.csv", "name,lat\nx,1\n", "no column for longitude"),
        ("exclude", "a.csv", "lon,lat\n1,north\n", "'north' under 'lat'"),
    ],
)
def test_a_bad_area_file_is_named_with_its_cause(tmp_path, option, name, text, message):
    with pytest.raises(SarshipError, match=message):
        Detector("cfar", **{option: made.write_text(tmp_path / name, text)})


def test_a_point_between_thousands_is_no_decimal_point_beside_decimal_commas(tmp_path):
    assert read_geometries(made.write_text(tmp_path / "a.csv", "lon;lat;radius_m\n1,5;2;1.500\n"))[1] == [1500]


def test_an_area_needs_a_place_and_four_numbers():
    with pytest.raises(SarshipError, match="not georeferenced, which --aoi needs"):
        Detector("cfar", aoi="1,2,3,4").detect(made.three_ships())
    for aoi in ("1,2,3", "1,50,3,40"):
        with pytest.raises(SarshipError, match="W,S,E,N"):
            Detector("cfar", aoi=aoi)


def test_a_blank_scene_of_a_coast_is_not_called_land(detector, tmp_path):
    (summary,) = detector.detect(scene_at(tmp_path / "a.tif", 10.4, 57.64, np.zeros((400, 2400)))).scenes
    assert (summary.status, summary.notes) == ("no water searched", ("it holds no data",))
