import bz2
import gzip
import lzma
import struct
import zipfile
from datetime import UTC, datetime

import made
import numpy as np
import polars as pl
import pyais
import pytest
from xopen import xopen

from sarship import SarshipError, sheets
from sarship.maritime.ais.reports import read_reports

WORLD, NOW = [(-180, -90, 180, 90)], datetime(2024, 2, 1, 17, 10, tzinfo=UTC)
CLEAN = "mmsi,time,lat,lon,sog,cog,name,length\n219000001,2024-02-01T17:10:05,57.5,-10.25,12.5,90,ALBA,120\n"
ROW = {"mmsi": 219000001, "seconds": 5, "order": 0, "lon": -10.25, "lat": 57.5, "speed": 12.5, "course": 90}


def read(path, time=NOW):
    return read_reports([path], WORLD, time)


def assert_is_the_clean_row(path):
    reports = read(path)
    assert reports.positions.with_columns(order=0).to_dicts() == [pytest.approx(ROW, abs=1e-3)]
    assert reports.vessels.drop_nulls().rows() == [(219000001, "ALBA", 120)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        "AIS, the first of February\n\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;;;;;;\n",
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", " , "),
        '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"',
        CLEAN.replace("219000001", '"219,000,001"').replace("-10", "\u221210"),
        CLEAN.replace("219000001", "219000001.0").replace("-10.25", "349.75"),
        CLEAN.replace("time", "Date,Time (UTC)").replace("T17", ",17").replace("lat,", "Latitude (deg),"),
        CLEAN.replace("length", "length,destination").replace(",120", ',120,"HULL\n0,2024-02-01T17:10:05,1,1'),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert_is_the_clean_row(made.write_text(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    "time",
    [
        *("2024-02-01 17:10:05.000Z", "2024-02-01T18:10:05+01:00", "2024-02-01 17:10:05 UTC", "2024/02/01 17:10:05"),
        *("01/02/2024 17:10:05", "2/1/24 5:10:05 PM", "01.02.2024 17:10:05", "1 Feb 2024 17:10:05", "20240201171005"),
        *("20240201T171005Z", "1706807405", "1706807405000", "1706807405000000000", "45323.71533565"),
    ],
)
def test_a_time_in_any_usual_spelling(tmp_path, time):
    assert_is_the_clean_row(made.write_text(tmp_path / "a.csv", CLEAN.replace("2024-02-01T17:10:05", time)))


def test_the_order_of_day_and_month_comes_from_the_files_other_dates_or_is_said(tmp_path):
    def dated(*dates):
        rows = "".join(f"21900000{nth},{date} 17:10:05,57.5,10\n" for nth, date in enumerate(dates))
        return read(made.write_text(tmp_path / "a.csv", "mmsi,time,lat,lon\n" + rows))

    assert dated("01/02/2024", "02/01/2024", "13/01/2024").positions["mmsi"].to_list() == [219000000]
    assert dated("01/02/2024", "02/01/2024", "01/13/2024").positions["mmsi"].to_list() == [219000001]
    assert "day first" in dated("01/02/2024").notes[0]
    with pytest.raises(SarshipError, match="day or the month first"):
        dated("01/02/2024", "02/01/2024")


def test_compressed_zipped_and_parquet_files(tmp_path):
    for suffix, compress in ((".gz", gzip.compress), (".bz2", bz2.compress), (".misnamed", lzma.compress)):
        (tmp_path / f"a[1].csv{suffix}").write_bytes(compress(CLEAN.encode()))
    with xopen(tmp_path / "a.csv.zst", "wt", threads=0) as file:
        file.write(CLEAN)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("day/a.csv", CLEAN)
        archive.writestr("__MACOSX/day/._a.csv", "\0")
    table = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    table.write_parquet(tmp_path / "a[1].parquet")
    point = struct.pack("<BIdd", 1, 1, -10.25, 57.5)
    table.drop("lon", "lat").with_columns(geometry=pl.lit(point)).write_parquet(tmp_path / "geo.parquet")
    for path in sorted(tmp_path.iterdir()):
        assert_is_the_clean_row(path)
        path.write_bytes(path.read_bytes()[:-12])
        with pytest.raises(SarshipError, match="truncated or damaged"):
            read(path)


def test_rows_are_whole_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BLOCK_BYTES", 500)
    rows = "".join(f"{219000000 + nth},2024-02-01T17:10:05,57.5,10\n" for nth in range(100))
    assert len(read(made.write_text(tmp_path / "a.csv", "mmsi,time,lat,lon\n" + rows)).positions) == 100


def test_values_that_mean_not_available_and_things_that_are_no_vessels(tmp_path):
    rows = ["219000001,{},57,10,102.3,360", "219000002,{},91,181,1,1", "2190001,{},57,10,0,0", "992191001,{},57,10,0,0"]
    text = "mmsi,time,lat,lon,sog,cog\n" + "\n".join(rows).replace("{}", "2024-02-01T17:10:05")
    reports = read(made.write_text(tmp_path / "a.csv", text))
    assert reports.positions.select("mmsi", "speed", "course").rows() == [(219000001, None, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("mmsi", "ship").encode(), "no column for mmsi"),
        (CLEAN.replace("219000001", "2.19E+08").encode(), "all its nine digits"),
        (CLEAN.replace("T17:10:05", "").encode(), "'2024-02-01' as a time"),
        (CLEAN.replace("57.5", "57°30'N").encode(), "decimal degrees"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(SarshipError, match=message):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "form",
    [
        "\\s:1,c:1706807405*00\\{}",
        "\\c:1706807405000*00\\{}",
        "{},d-109,r003669946,1706807405,1706807001",
        "$PGHP,1,2024,2,1,17,10,5,0,338,2,,1,09*17\r\n{}",
        "2024-02-01 17:10:05 {}",
    ],
)
@pytest.mark.parametrize("kind", [1, 18])
def test_nmea_with_each_kind_of_time(tmp_path, form, kind):
    fields = {"mmsi": 219000001, "lon": -10.25, "lat": 57.5, "speed": 12.5, "course": 90, "shipname": "ALBA"}
    statics = [{"type": 5}] if kind == 1 else [{"type": 24, "partno": 0}, {"type": 24, "partno": 1}]
    messages = [{"type": kind}, *statics]
    lines = [line for each in messages for line in pyais.encode_dict(fields | each | {"to_bow": 90, "to_stern": 30})]
    lines.append(lines[0][:20] + "w" + lines[0][21:])  # its checksum no longer holds
    assert_is_the_clean_row(made.write_text(tmp_path / "a.log", "\r\n".join(map(form.format, lines))))


@pytest.mark.parametrize(
    ("name", "time", "mmsi", "lon", "lat"),
    [
        ("dma_ferry_20221015.csv", "2022-10-15T11:16", 219000734, 10.922245, 57.296787),
        ("dma_multi_20210907.csv", "2021-09-07T00:00", 220099000, 11.7168, 56.8079),
        ("marinecadastre_old_20230111.csv", "2023-01-11T00:00", 636021061, -80.04806, 26.09241),
        ("marinecadastre_new_20260101.csv", "2026-01-01T00:00", 368164470, -76.31518, 36.84956),
    ],
)
def test_real_tables(data, name, time, mmsi, lon, lat):
    reports = read(data / "ais" / name, datetime.fromisoformat(time + "Z"))
    first = reports.positions.filter(mmsi=mmsi).sort("seconds").row(0, named=True)
    assert ((first["lon"], first["lat"]), reports.notes) == (pytest.approx((lon, lat)), [])


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("tagblock_20211101.nm4", "2021-11-01T01:58"),
        ("gatehouse_pghp.nmea", "2008-05-09T00:00"),
        ("uscg_trailing_time_201201.nmea", "2012-01-01T05:01"),
    ],
)
def test_real_nmea_is_decoded_as_pyais_does(data, name, time):
    known = {}
    for line in (data / "ais" / name).read_text().splitlines():
        if "VDM,1,1" in line and line.split("!")[1].split(",")[5][:1] in ("1", "2", "3", "B", "C"):
            message = pyais.decode("!" + line.split("!")[1].split("*")[0] + "*00")
            known.setdefault(message.mmsi, []).append((message.lon, message.lat))
    positions = read(data / "ais" / name, datetime.fromisoformat(time + "Z")).positions
    assert len(positions) > 0
    for mmsi, lon, lat in positions.select("mmsi", "lon", "lat").rows():
        assert np.abs(np.subtract(known[mmsi], (lon, lat))).max(1).min() < 1e-5


def test_real_nmea_without_times_is_refused(data):
    with pytest.raises(SarshipError, match="without times"):
        read(data / "ais/bare_aivdm.nmea")
