"""Reading AIS files of any size, and keeping only the reports that bear on one scene."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import polars as pl

from sarship.errors import SarshipError
from sarship.maritime.ais import nmea
from sarship.maritime.ais.clock import DAY_FIRST, Clock
from sarship.scenes.ground import Box
from sarship.sheets import LATITUDE, LONGITUDE, Sheet, sheets, streams

REQUIRED = {
    "mmsi": ("mmsi", "mmsinumber", "mmsino", "ssvid", "sourcemmsi", "vesselmmsi", "shipmmsi", "userid"),
    "lon": LONGITUDE,
    "lat": LATITUDE,
    "time": (
        *("time", "timestamp", "basedatetime", "datetime", "positiontimestamp", "dtpos", "tspos", "msgtime"),
        *("timeofday", "datetimestamp", "reporttime", "positiontime", "epoch", "unixtime", "ts", "t", "date"),
    ),
}
OPTIONAL = {
    "date": ("date", "day"),
    "speed": ("sog", "speed", "speedoverground"),
    "course": ("cog", "course", "courseoverground"),
    "name": ("vesselname", "shipname", "name"),
    "length": ("length", "lengthm", "vessellength", "shiplength", "loa"),
}
DAY_IN_NAME = re.compile(r"^\D*(20\d\d)[-_]?(\d\d)[-_]?(\d\d)\D*$")
HOUR_S = 3600
MOST_HOURS_OFF, OFF_HOUR_REACH_S = 14, 200  # a little is kept of each other hour, to tell a clock in local time
EACH_SIDE, APART_S, APART_DEG = 5, 10, 0.2  # of a vessel in one place, this many reports are kept before and after
THIN_AT_ROWS = 1_000_000
NO_VESSELS = (
    (2_000_000, 7_999_999),
    (111_200_000, 111_799_999),
    (992_000_000, 997_999_999),
)  # stations, aircraft, buoys
NO_SPEED_KN, NO_COURSE_DEG, LONGEST_M = 102.2, 360, 500
KEPT = {"mmsi": pl.Int64, "seconds": pl.Float64, "order": pl.Int32} | dict.fromkeys(
    ("lon", "lat", "speed", "course"), pl.Float64
)
VESSELS = {"mmsi": pl.Int64, "name": pl.String, "length": pl.Float64}


@dataclass(frozen=True)
class Reports:
    positions: pl.DataFrame  # mmsi, seconds from the scene's time, lon, lat, speed (knots), course; null where unknown
    vessels: pl.DataFrame  # mmsi, name, length
    to_the_minute: bool  # times had no seconds
    notes: list[str]
    elsewhere: list[str]  # what each file holds instead, for when none of it is of use


def read_reports(paths: Sequence[Path], boxes: list[Box], time: datetime, utc_offset_h: float = 0) -> Reports:
    """The reports in `boxes` within half an hour of `time`, and around the same minute of the other hours."""
    inside = pl.any_horizontal(pl.col("lon").is_between(w, e) & pl.col("lat").is_between(s, n) for w, s, e, n in boxes)
    files = [_File(path, inside, time.timestamp() + utc_offset_h * HOUR_S).read() for path in _of_the_day(paths, time)]
    positions = _thinned([part for file in files for part in file.kept])
    speed, course = pl.col("speed"), pl.col("course")
    return Reports(
        positions.with_columns(
            pl.when(speed.is_between(0, NO_SPEED_KN, "left")).then(speed),
            pl.when(course.is_between(0, NO_COURSE_DEG, "left")).then(course),
        ),
        _merged([part for file in files for part in file.vessels]),
        any(file.clock.to_the_minute for file in files),
        [note for file in files for note in file.notes],
        [file.contents(time + timedelta(hours=utc_offset_h)) for file in files],
    )


def _of_the_day(paths: Sequence[Path], time: datetime) -> Sequence[Path]:
    """In an archive of files named by their days, one of which is the scene's, the far days need not be read."""
    days = {path: "".join(named.groups()) for path in paths if (named := DAY_IN_NAME.search(path.name))}
    near = [f"{time + timedelta(hours=hours):%Y%m%d}" for hours in (0, -MOST_HOURS_OFF - 1, MOST_HOURS_OFF + 1)]
    return [path for path in paths if days.get(path, near[0]) in near] if near[0] in days.values() else paths


@dataclass
class _File:
    path: Path
    inside: pl.Expr
    origin: float
    kept: list[pl.DataFrame] = field(default_factory=lambda: [pl.DataFrame(schema=KEPT)])
    vessels: list[pl.DataFrame] = field(default_factory=lambda: [pl.DataFrame(schema=VESSELS)])
    notes: list[str] = field(default_factory=list)
    span: list[float] = field(default_factory=list)  # the earliest and latest seconds of blocks in the area
    tried: dict[str, list] = field(default_factory=dict)  # for each column: cells read, cells unreadable, an example

    def read(self) -> "_File":
        self.clock = Clock(self.path, self.origin)
        for stream in streams(self.path):
            first = next(stream)
            blocks = chain([first], stream)
            if nmea.is_nmea(first):
                self._read_nmea(blocks)
            else:
                for sheet in sheets(self.path, blocks, REQUIRED, OPTIONAL):
                    self._read_sheet(sheet)
        for what, (count, bad, example) in self.tried.items():
            if bad and 2 * bad > count:
                raise SarshipError(f"{self.path} has {example!r} as a {what}, which cannot be read. {ADVICE[what]}")
            if bad:
                self.notes.append(
                    f"{bad} of the reports in {self.path.name} left out: their {what} is like {example!r}"
                )
        settled, notes = self.clock.settle(pl.concat(self.kept))
        self.kept, self.notes = [settled], self.notes + notes
        return self

    def contents(self, origin: datetime) -> str:
        if not self.span:
            return f"{self.path.name} has no report in this area"
        first, last = ((origin + timedelta(seconds=pick(self.span))).astimezone(UTC) for pick in (min, max))
        return f"{self.path.name} has reports in this area from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"

    def _read_sheet(self, sheet: Sheet) -> None:
        if sheet.header["time"].startswith("#") and sheet.header["time"].lower().endswith("timestamp"):
            self.clock.orders.add(DAY_FIRST)  # the Danish archive
        lon, lat = sheet.floats("lon"), sheet.floats("lat")
        self._count("longitude", sheet.rows["lon"], lon.is_null() | (lon.abs() > 360))
        self._count("latitude", sheet.rows["lat"], lat.is_null() | (lat.abs() > 91))
        rows = sheet.rows.with_columns(lon=(lon + 180) % 360 - 180, lat=lat).filter(self.inside, lon != 181)
        texts = rows["time"]
        if sheet.header.get("date", sheet.header["time"]) != sheet.header["time"]:
            dated = texts.cast(pl.String).str.contains(r"\d[-/]|\d{6}").fill_null(False)
            texts = texts.cast(pl.String).zip_with(dated, rows["date"].cast(pl.String) + " " + texts.cast(pl.String))

        def particulars(near: pl.DataFrame) -> pl.DataFrame:
            part = Sheet(self.path, near, sheet.header, sheet.separator)
            mmsi = part.floats("mmsi", whole=True)
            rounded = near["mmsi"].cast(pl.String).str.contains(r"^\d[.,]\d{1,6}[eE]")  # by a spreadsheet
            self._count("vessel number", near["mmsi"], mmsi.is_null() | rounded)
            near = near.with_columns(
                *(part.floats(name) for name in ("speed", "course", "length")),
                mmsi=mmsi.set(rounded.fill_null(False), None).cast(pl.Int64, strict=False),
                name=pl.col("name").cast(pl.String) if "name" in sheet.header else pl.lit(None, pl.String),
            )
            self.vessels = [_merged([*self.vessels, near.select(*VESSELS)])]
            return near

        self._keep(rows, texts, particulars)

    def _read_nmea(self, blocks: Iterator[bytes]) -> None:
        decoder, timed = nmea.Decoder(), False
        for block in blocks:
            positions, vessels = decoder.decode(block)
            self.vessels = [_merged([*self.vessels, vessels])]
            timed = timed or nmea.time_texts(positions).is_not_null().any()
            if len(positions) and not timed:
                raise SarshipError(
                    f"{self.path} has NMEA sentences without times, which cannot be held against an image. "
                    "Record them with a tag block (\\c:...\\) or a time on each line."
                )
            positions = positions.filter(self.inside)
            self._keep(positions, nmea.time_texts(positions), lambda near: near)

    def _keep(self, rows: pl.DataFrame, texts: pl.Series, complete: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Keep those of `rows`, which are in the area, that are near in time. `complete` reads their other columns."""
        times = self.clock.read(texts)
        self._count("time", texts, times["seconds"].is_null())
        self.span += (
            times.select(low=pl.col("seconds").min(), high=pl.col("seconds").max())
            .drop_nulls()
            .to_numpy()
            .ravel()
            .tolist()
        )
        hour = (pl.col("seconds") / HOUR_S).round()
        off_s = (pl.col("seconds") - hour * HOUR_S).abs()
        near = complete(
            rows.hstack(times).filter((hour == 0) | ((hour.abs() <= MOST_HOURS_OFF) & (off_s < OFF_HOUR_REACH_S)))
        )
        vessel = pl.all_horizontal(
            pl.col("mmsi") > 0, *(~pl.col("mmsi").is_between(*numbers) for numbers in NO_VESSELS)
        )
        self.kept.append(near.filter(vessel).select(*KEPT))
        if sum(map(len, self.kept[1:])) > max(THIN_AT_ROWS, len(self.kept[0])):
            self.kept = [_thinned(self.kept)]

    def _count(self, what: str, cells: pl.Series, bad: pl.Series) -> None:
        tally = self.tried.setdefault(what, [0, 0, ""])
        examples = cells.filter(bad).drop_nulls().cast(pl.String)
        examples = examples.filter(examples.str.strip_chars() != "")
        tally[:] = tally[0] + cells.count(), tally[1] + len(examples), tally[2] or examples.first()


ADVICE = {
    "longitude": "Give decimal degrees, negative for west.",
    "latitude": "Give decimal degrees, negative for south.",
    "time": "Give times in UTC, as 2024-02-01T05:11:22.",
    "vessel number": "Give each MMSI with all its nine digits.",
}


def _thinned(parts: list[pl.DataFrame]) -> pl.DataFrame:
    seconds = pl.col("seconds")
    off_s = seconds - (seconds / HOUR_S).round() * HOUR_S
    # Places are kept apart, since two vessels may use one number.
    group = pl.struct(
        "mmsi", "order", (seconds / (HOUR_S / 2)).floor(), (pl.col("lon", "lat") / APART_DEG).floor()
    ).hash()
    table = pl.concat(parts).with_columns(group=group, off=(off_s.abs() // APART_S).cast(pl.Int32))
    table = table.unique(["group", "off"], keep="first").sort("group", "off")
    return table.filter(pl.col("group").ne_missing(pl.col("group").shift(EACH_SIDE))).select(*KEPT)


def _merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """One row for each vessel, with whatever name and length it has given."""
    name, length = pl.col("name").str.strip_chars(), pl.col("length")
    known = (
        pl.concat(parts)
        .unique(maintain_order=True)
        .with_columns(pl.when(name != "").then(name), pl.when(length.is_between(1, LONGEST_M)).then(length))
    )
    return known.group_by("mmsi").agg(pl.col("name", "length").drop_nulls().first())
