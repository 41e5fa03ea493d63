import made
import pytest
import rasterio

from sarship import SarshipError, open_scene

NAMED = "S1A_IW_GRDH_1SDV_20211223T051122_20211223T051147_030148.tif"


@pytest.mark.parametrize(
    ("name", "tags", "time"),
    [
        (NAMED, {}, "2021-12-23T05:11:22Z"),
        (NAMED, {"TIFFTAG_DATETIME": "2021:12:24 09:00:00"}, "2021-12-23T05:11:22Z"),
        ("2023-02-07-11-40-05_UMBRA-04.tif", {}, "2023-02-07T11:40:05Z"),
        (NAMED, {"ACQUISITION_START_TIME": "2021-12-23T06:11:30.5+01:00"}, "2021-12-23T05:11:30.500000Z"),
        ("a.tif", {"system_time_start": "1640236282000"}, "2021-12-23T05:11:22Z"),
        ("a.tif", {"TIFFTAG_DATETIME": "2021:12:23 05:11:22"}, "2021-12-23T05:11:22Z"),
        ("a.tif", {"TIFFTAG_DATETIME": "2021:12:23 05:11:22", "TIFFTAG_SOFTWARE": "an editor"}, None),
        ("tile_20211223_20219999123456.tif", {}, None),
    ],
)
def test_the_time_comes_from_tags_or_the_name(tmp_path, name, tags, time):
    with rasterio.open(made.write_raster(tmp_path / name, made.sea(20, 20)), "r+") as raster:
        raster.update_tags(**tags)
    assert open_scene(tmp_path / name).describe()["time"] == time
    assert open_scene(tmp_path / name, time="2020-01-01 10:00 utc").describe()["time"] == "2020-01-01T10:00:00Z"


@pytest.mark.parametrize("time", ["2020-01-01", "01/02/2020 10:00:00"])
def test_a_time_that_could_mislead_is_refused(time):
    with pytest.raises(SarshipError, match="Give it in UTC"):
        open_scene(made.sea(20, 20), time=time)
