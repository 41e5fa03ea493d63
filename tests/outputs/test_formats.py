import csv
import json
import sqlite3
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pyogrio.raw
import pytest
import shapely

from sarship import Detections, SarshipError
from sarship.detection.detections import COLUMNS

NAMES = ["=CMD()", "<script>船</script>"]


@pytest.fixture
def ships():
    corners = {"xmin": [1, 5], "ymin": [2, 6], "xmax": [11, 9], "ymax": [22, 8]}
    places = {"lon": [-70.1234567, np.nan], "lat": [40.5, np.nan], "time": [datetime(2024, 5, 6, 7, 8, 9), None]}
    return Detections({"scene": NAMES, "class": "ship", "score": [0.9, 0.5], **corners, **places})


@pytest.mark.parametrize("suffix", [".geojson", ".GPKG", ".kml"])
def test_a_gis_reads_the_points(ships, tmp_path, suffix):
    ships[:1].save(tmp_path / f"a{suffix}")
    meta, _, points, _ = pyogrio.raw.read(tmp_path / f"a{suffix}")
    assert meta["crs"] == "EPSG:4326"
    assert shapely.get_coordinates(shapely.from_wkb(points)).tolist() == [[-70.123457, 40.5]]


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".kml", ".csv"])
def test_no_ships_is_a_valid_empty_file(ships, tmp_path, suffix):
    ships[:0].save(tmp_path / f"a{suffix}")
    if suffix == ".kml":
        assert ElementTree.parse(tmp_path / "a.kml").findall(".//{*}Placemark") == []
    else:
        assert pyogrio.read_info(tmp_path / f"a{suffix}", force_feature_count=True)["features"] == 0


def test_csv_has_every_column_with_unknowns_empty_and_formulas_inert(ships, tmp_path):
    ships.save(tmp_path / "a.csv")
    first, second = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines())
    assert list(first) == list(COLUMNS)
    assert (first["scene"], first["lon"], first["time"]) == ("'=CMD()", "-70.123457", "2024-05-06T07:08:09.000Z")
    assert (second["scene"], second["lon"], second["time"], second["length_m"]) == (NAMES[1], "", "", "")


def test_geopackage_keeps_utc_and_nulls(ships, tmp_path):
    ships.save(tmp_path / "a.gpkg")
    rows = (
        sqlite3.connect(tmp_path / "a.gpkg").execute("select time, geom is null, length_m, mmsi from ships").fetchall()
    )
    assert rows == [("2024-05-06T07:08:09.000Z", 0, None, None), (None, 1, None, None)]


def test_kml_shows_markup_as_text(ships, tmp_path):
    ships.save(tmp_path / "a.kml")
    values = ElementTree.parse(tmp_path / "a.kml").findall(".//{*}Data[@name='scene']/{*}value")
    assert [value.text for value in values] == ["=CMD()", "&lt;script&gt;船&lt;/script&gt;"]


def test_json_is_coco_results_with_file_names(ships, tmp_path):
    ships.save(tmp_path / "a.json")
    first, second = json.loads((tmp_path / "a.json").read_text())
    assert first == {"image_id": 1, "file_name": NAMES[0], "category_id": 1, "bbox": [1, 2, 10, 20], "score": 0.9}
    assert second["image_id"] == 2


def test_a_file_is_replaced_only_when_asked(ships, tmp_path):
    ships.save(tmp_path / "a.csv")
    with pytest.raises(SarshipError, match="--overwrite"):
        ships[:0].save(tmp_path / "a.csv")
    ships[ships.score > 0.8].save(tmp_path / "a.csv", overwrite=True)
    assert len((tmp_path / "a.csv").read_bytes().splitlines()) == 2
