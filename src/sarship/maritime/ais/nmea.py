"""Timed NMEA sentences (ITU-R M.1371), decoded a block at a time.

Each field that is needed lies in a message's first sentence, so sentences are never joined.
"""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

SENTENCE = re.compile(rb"![A-Z]{2}VD[MO],\d")
# For each type of position report: where its speed, longitude, latitude and course start, and their widths in bits.
CLASS_A, CLASS_B = (50, 10, 61, 28, 89, 27, 116, 12), (46, 10, 57, 28, 85, 27, 112, 12)
POSITIONS = {(1, 2, 3): CLASS_A, (18, 19): CLASS_B}  # type 27 is left out: it is only good to 200 m
PAYLOAD_CHARS, POSITION_CHARS = 49, 22
NAME_CHARS = 20
UNIX = r"\d{10}(?:\d{3}|\.\d+)?"
WRITTEN = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
GATEHOUSE = r"\$PGHP,1,(\d{4}),(\d+),(\d+),(\d+),(\d+),(\d+),(\d+)"


def is_nmea(block: bytes) -> bool:
    return bool(SENTENCE.search(block[: 1 << 16]))


class Decoder:
    def __init__(self) -> None:
        self._previous = ""  # the last line of the block before, which may hold the next one's time

    def decode(self, block: bytes) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Positions, with the text `around` and `before` them for `time_texts`; and vessels' names and lengths."""
        lines = pl.Series([self._previous + "\n" + block.decode("latin-1").rstrip()]).str.split("\n").explode()
        table = pl.DataFrame({"line": lines}).filter(pl.col("line").str.len_bytes() > 1)
        table = table.with_columns(before=pl.col("line").shift()).slice(bool(self._previous))
        self._previous = lines[-1] or ""
        table = table.with_columns(_split("line", "!", "head", "body"))
        table = table.with_columns(_split("body", "*", "body", "tail"))
        table = table.with_columns(
            _split("body", ",", "talker", "count", "number", "sequence", "channel", "payload", "fill"),
            check=pl.col("tail").str.head(2).str.to_integer(base=16, strict=False),
            around=pl.concat_str("head", pl.col("tail").str.slice(2), separator=" "),
        )
        table = table.filter(
            pl.col("body").str.slice(2, 2) == "VD", pl.col("number") == "1", pl.col("payload").str.len_bytes() > 20
        ).select("body", "check", "payload", "around", "before")
        table = table.filter(pl.col("check") == _checksums(table["body"]))
        sixes = _sixes(table["payload"])
        kind, mmsi, chars = sixes[:, 0], _bits(sixes, 8, 30), table["payload"].str.len_bytes().to_numpy()

        positions = []
        for kinds, layout in POSITIONS.items():
            own = np.isin(kind, kinds) & (chars >= POSITION_CHARS)
            speed, lon, lat, course = (_bits(sixes[own], *layout[at : at + 2]) for at in range(0, 8, 2))
            lon, lat = (((value ^ sign) - sign) / 600_000 for value, sign in ((lon, 1 << 27), (lat, 1 << 26)))
            positions.append(
                table.select("around", "before")
                .filter(own)
                .with_columns(mmsi=mmsi[own], lon=lon, lat=lat, speed=speed / 10, course=course / 10)
            )

        part_b = _bits(sixes, 38, 2) == 1
        vessels = [  # the rows, and where the name and the distances to bow and stern start
            _particulars(sixes[own], name, ends)
            for own, name, ends in (
                ((kind == 5) & (chars > 42), 112, 240),
                ((kind == 19) & (chars > 48), 143, 271),
                ((kind == 24) & ~part_b, 40, None),
                ((kind == 24) & part_b & (mmsi // 10**7 != 98), None, 132),  # a tender gives its mother ship there
            )
        ]
        return pl.concat(positions), pl.concat(vessels)


def time_texts(positions: pl.DataFrame) -> pl.Series:
    """From a tag block, before or after the sentence, or a $PGHP line above it; null where there is none."""
    texts = positions["around"].str.extract(rf"(?-u)[\\,]c:({UNIX})")
    if texts.has_nulls():
        texts = texts.fill_null(positions["around"].str.extract(rf"(?-u){WRITTEN}|\b{UNIX}\b", 0))
    if texts.has_nulls():
        parts = [pl.col("before").str.extract_groups(GATEHOUSE).struct[nth] for nth in range(7)]
        padded = [part.str.zfill(width) for part, width in zip(parts, (4, 2, 2, 2, 2, 2, 3), strict=True)]
        texts = texts.fill_null(positions.select(pl.format("{}-{}-{} {}:{}:{}.{}", *padded)).to_series())
    return texts


def _split(column: str, at: str, *names: str) -> pl.Expr:
    return pl.col(column).str.splitn(at, len(names)).struct.rename_fields(names).struct.unnest()


def _characters(texts: pl.Series, width: int, fill: str) -> NDArray:
    joined = texts.str.head(width).str.pad_end(width, fill).str.join("")[0] or ""
    return np.frombuffer(joined.encode("latin-1", "replace"), np.uint8).reshape(-1, width)


def _checksums(bodies: pl.Series) -> NDArray:
    width = min(int(bodies.str.len_chars().to_numpy().max(initial=8)), 128)
    words = np.bitwise_xor.reduce(_characters(bodies, -(-width // 8) * 8, "\0").view(np.uint64), 1)
    return np.bitwise_xor.reduce(words.view(np.uint8).reshape(-1, 8), 1)


def _sixes(payloads: pl.Series) -> NDArray:
    values = _characters(payloads, PAYLOAD_CHARS, "0") - np.uint8(48)
    return (values - np.uint8(8) * (values > 40)) & np.uint8(63)


def _bits(sixes: NDArray, start: int, width: int) -> NDArray:
    last, value = (start + width - 1) // 6, np.zeros(len(sixes), np.int64)
    for column in range(start // 6, last + 1):
        value = value << 6 | sixes[:, column]
    return value >> (6 * last + 6 - start - width) & ((1 << width) - 1)


def _particulars(sixes: NDArray, name: int | None, ends: int | None) -> pl.DataFrame:
    letters = (
        np.stack([_bits(sixes, name + 6 * nth, 6) for nth in range(NAME_CHARS)], 1)
        if name
        else np.zeros((len(sixes), 1))
    )
    text = (letters + 64 * (letters < 32)).astype(np.uint32).view(f"U{letters.shape[1]}")[:, 0]
    length = _bits(sixes, ends, 9) + _bits(sixes, ends + 9, 9) if ends else np.zeros(len(sixes))
    names = pl.Series(text.tolist(), dtype=pl.String).str.replace("@.*", "")
    return pl.DataFrame({"mmsi": _bits(sixes, 8, 30), "name": names, "length": length.astype(float)})
