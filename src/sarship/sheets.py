"""Tables as people save them, a block of rows at a time: CSV with any separator, compressed or zipped, or Parquet."""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xopen import xopen

from sarship.errors import SarshipError

BLOCK_BYTES, LONGEST_LINE = 16 << 20, 1 << 16
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"
LONGITUDE = ("longitude", "lon", "long", "lng", "lond", "londd", "detectlon", "x")
LATITUDE = ("latitude", "lat", "latd", "latdd", "detectlat", "y")
UNITS = re.compile("(deg|degrees|wgs84|utc|kn|kt|kts|knots)$")
NOTHING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-"]

Names = Mapping[str, tuple[str, ...]]  # for each column its spellings, without case or punctuation; the best first


@dataclass(frozen=True)
class Sheet:
    """Rows under our own column names: as text, or as Parquet types them."""

    path: Path
    rows: pl.DataFrame
    header: dict[str, str]  # the file's own name for each column
    separator: str = ","

    def floats(self, name: str, *, whole: bool = False) -> pl.Series:
        """Null where a cell is no number. A comma is a decimal point, except in the thousands of a `whole` number."""
        if name not in self.header:
            return pl.Series(name, dtype=pl.Float64).extend_constant(None, len(self.rows))
        cells = self.rows[name]
        if cells.dtype == pl.String and whole and self.separator != "," and self._has_decimal_commas:
            cells = cells.str.replace_all(r"\.(\d{3})\b", "$1")
        values = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String and values.null_count() > cells.null_count():
            cells = cells.str.normalize("NFKC").str.replace_all(r"""[\s'"=°+]""", "").str.replace("\u2212", "-")
            plain = cells.str.replace(",", ".", literal=True)
            if whole:
                grouped = r"^\d{1,3}(,\d{3})+(\.\d+)?$" if self.separator == "," else r"^\d{1,3}(,\d{3}){2,}$"
                plain = cells.str.replace_all(",", "").zip_with(cells.str.contains(grouped).fill_null(False), plain)
            values = plain.cast(pl.Float64, strict=False)
        return values.fill_nan(None)

    def numbers(self, name: str, *, optional: bool = False, whole: bool = False) -> NDArray:
        """As `floats`, but a cell that is no number is an error. If `optional`, an empty one is NaN."""
        values = self.floats(name, whole=whole)
        if name in self.header:
            cells = self.rows[name].cast(pl.String).fill_null("")
            empty = cells.str.strip_chars().str.to_lowercase().is_in(NOTHING)
            if (bad := values.is_null() & ~(empty & optional)).any():
                raise SarshipError(
                    f"{self.path} has {cells.filter(bad)[0]!r} under {self.header[name]!r}, where a number must be."
                )
        return values.to_numpy()

    @property
    def _has_decimal_commas(self) -> bool:
        return any(cells.str.contains(r"\d,\d").any() for cells in self.rows.head(100) if cells.dtype == pl.String)

    def texts(self, name: str) -> NDArray:
        if name not in self.header:
            return np.full(len(self.rows), "", object)
        return self.rows[name].cast(pl.String).fill_null("").str.strip_chars().to_numpy()


def read_sheet(path: Path, required: Names, optional: Names) -> Sheet:
    """A whole table, without its empty rows."""
    first, *rest = (sheet for stream in streams(path) for sheet in sheets(path, stream, required, optional))
    rows = pl.concat([sheet.rows for sheet in (first, *rest)], how="diagonal_relaxed")
    filled = pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") != "")
    return Sheet(path, rows.filter(filled), first.header, first.separator)


def streams(path: Path) -> Iterator[Iterator[bytes]]:
    """The file, or each file in a zip, as one or more blocks of whole lines."""
    if not path.is_file():
        raise SarshipError(f"{path} is a folder. Name the files in it." if path.is_dir() else f"{path} does not exist.")
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK"
    if not zipped:
        with path.open("rb") as stored, xopen(stored, "rb", threads=0) as file:  # by its contents, not its name
            yield _blocks(path, file)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            names = [
                name
                for name in archive.namelist()
                if re.search(r"(^|/)[^._/][^/]*\.(csv|tsv|txt|nm\w+|log)$", name, re.I)
            ]
            if not names:
                raise SarshipError(f"{path} holds no CSV or NMEA file. If it is a spreadsheet, save it as CSV.")
            for name in names:
                with archive.open(name) as file:
                    yield _blocks(path, file)
    except zipfile.BadZipFile as error:
        raise _damaged(path, error) from error


def _blocks(path: Path, file: IO[bytes]) -> Iterator[bytes]:
    try:
        block = file.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
        if b"\n" not in block and len(block) < BLOCK_BYTES:
            block = block.replace(b"\r", b"\n")
        with ThreadPoolExecutor(1) as reader:  # the next block is unpacked while this one is parsed
            block += file.readline(LONGEST_LINE)
            while True:
                ahead = reader.submit(lambda: file.read(BLOCK_BYTES) + file.readline(LONGEST_LINE))
                yield block
                if not (block := ahead.result()):
                    return
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> SarshipError:
    return SarshipError(f"{path} is truncated or damaged ({str(error).splitlines()[0]}). Download or copy it again.")


def sheets(path: Path, stream: Iterator[bytes], required: Names, optional: Names) -> Iterator[Sheet]:
    """The rows of one of `streams`, from its header on."""
    first = next(stream)
    try:
        if first.startswith(b"PAR1"):
            yield from _parquet(path, required, optional)
            return
        start, separator, cells = _find_header(path, first, required)
        places = _places(cells, {**required, **optional})
        header = {name: cells[place].strip() for name, place in places.items()}
        for block in chain([first[start:]], stream):
            yield Sheet(path, _rows(block, separator, len(cells), places), header, separator)
    except pl.exceptions.PolarsError as error:
        raise _damaged(path, error) from error


def _places(cells: list[str], names: Names) -> dict[str, int]:
    plain = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in cells]
    found = {UNITS.sub("", cell): place for place, cell in reversed(list(enumerate(plain)))}
    found |= {cell: place for place, cell in reversed(list(enumerate(plain)))}
    best = {name: next((found[each] for each in spellings if each in found), None) for name, spellings in names.items()}
    return {name: place for name, place in best.items() if place is not None}


def _find_header(path: Path, block: bytes, required: Names) -> tuple[int, str, list[str]]:
    """Where the rows start, the separator, and the header's cells. Lines above the header are a title."""
    if b"\0" in block[:256]:
        raise SarshipError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    start = 0
    best: dict[str, int] = {}
    for line in block[: 1 << 16].splitlines(keepends=True)[:HEADER_WITHIN_LINES]:
        start += len(line)
        for separator in SEPARATORS:
            cells = next(csv.reader([line.decode(errors="replace").rstrip("\r\n")], delimiter=separator))
            if len(places := _places(cells, required)) == len(required):
                return start, separator, cells
            best = max(best, places, key=len)
    if not block.strip():
        raise SarshipError(f"{path} is empty.")
    raise _lacks(path, required, best)


def _lacks(path: Path, required: Names, found: Mapping[str, object]) -> SarshipError:
    wanted = " and ".join(spellings[0] for name, spellings in required.items() if name not in found)
    return SarshipError(f"{path} has no column for {wanted}. Give it a header row that names each.")


def _rows(block: bytes, separator: str, width: int, places: dict[str, int]) -> pl.DataFrame:
    def parse(lines: bytes) -> pl.DataFrame:
        table = pl.read_csv(
            lines,
            has_header=False,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
            columns=sorted(set(places.values())),
            separator=separator,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
        )
        return table.select(pl.col(str(place)).alias(name) for name, place in places.items())

    try:
        rows = parse(block)
        if b'"' not in block or len(rows) >= block.count(b"\n"):
            return rows
    except pl.exceptions.ComputeError:
        pass
    # A lone quotation mark, as in a vessel's name, would swallow the rows after it.
    between = re.escape(separator.encode())
    cell = rb'(?:"(?:[^"]|"")*"|[^"%b]*)' % between
    sound = re.compile(rb"%b(?:%b%b)*+\r?" % (cell, between, cell))
    lines = block.split(b"\n")
    return parse(
        b"\n".join(line if b'"' not in line or sound.fullmatch(line) else line.replace(b'"', b"") for line in lines)
    )


def _parquet(path: Path, required: Names, optional: Names) -> Iterator[Sheet]:
    table = pl.scan_parquet(path.absolute(), glob=False)
    if table.collect_schema().get("geometry") == pl.Binary:  # GeoParquet points
        x, y = (pl.col("geometry").bin.slice(at, 8).bin.reinterpret(dtype=pl.Float64) for at in (5, 13))
        table = table.with_columns(x=x, y=y)
    cells = table.collect_schema().names()
    header = {name: cells[place] for name, place in _places(cells, {**required, **optional}).items()}
    if required.keys() - header.keys():
        raise _lacks(path, required, header)
    chosen = table.select(pl.col(cell).alias(name) for name, cell in header.items())
    yield Sheet(path, chosen.head(0).collect(), header)
    for rows in chosen.collect_batches(chunk_size=500_000):
        yield Sheet(path, rows, header)
