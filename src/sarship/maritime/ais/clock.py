"""Times as AIS archives and spreadsheets spell them."""

import re
from datetime import UTC, datetime
from pathlib import Path

import dateutil.parser
import polars as pl

from sarship.errors import SarshipError

DAY_S = 86_400
SPREADSHEET_EPOCH_DAYS = 25_569  # 1970 in a spreadsheet's count of days
WRITTEN = (
    r"(?i)^(?<date>.{6,32}?)[t_,\s]+(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone>\d\d):?(?<zone_minute>\d\d)?)?(?:\s*utc)?$"
)
COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[T_ ]?(\d\d)(\d\d)(\d\d(?:\.\d+)?Z?)$"
DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d|\d{4})")
DAY_FIRST, MONTH_FIRST = 1, 2


class Clock:
    """Turns the times of one file into seconds from `origin`.

    Where a date such as 01/02/2024 can be read both ways, the reading nearer `origin` is taken for the time being,
    and its rows carry that `order`. `settle` then keeps those that the file's other dates agree with.
    """

    def __init__(self, path: Path, origin: float) -> None:
        self._path, self._origin = path, origin
        self._dates: dict[str | None, tuple[float | None, int]] = {None: (None, 0)}
        self.orders: set[int] = set()  # those that the file has shown
        self.to_the_minute = False  # as a spreadsheet may leave them

    def read(self, cells: pl.Series) -> pl.DataFrame:
        """`seconds`, null where unreadable, and `order`."""
        if cells.dtype == pl.Datetime:
            return pl.DataFrame({"seconds": cells.dt.epoch("us") / 1e6 - self._origin}).with_columns(order=0)
        # Many reports share each second, so only the distinct texts are read.
        table = pl.DataFrame({"text": cells.cast(pl.String)})
        texts = table.unique()
        clean = pl.col("text").str.strip_chars(" \t\r\"'").str.replace(COMPACT, "$1-$2-$3 $4:$5:$6")
        parts = texts.with_columns(clean.str.extract_groups(WRITTEN).struct.unnest(), count=clean.str.replace(",", "."))
        for date in set(parts["date"].unique()) - self._dates.keys():
            self._dates[date] = self._midnight(date)

        def number(name: str) -> pl.Expr:
            return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

        def of_date(nth: int, kind: type[pl.DataType]) -> pl.Expr:
            known = {date: values[nth] for date, values in self._dates.items() if date}
            return pl.col("date").replace_strict(known, default=None, return_dtype=kind)

        half, count = pl.col("half").str.to_lowercase(), number("count")
        hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
        zone = (number("zone") * 60 + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
        written = of_date(0, pl.Float64) + (hour * 60 + number("minute") - zone) * 60 + number("second")
        # Unix time in seconds or any thousandth of them has its first digits from 0.3 to 4.
        unix = count / pl.lit(1000.0).pow((count.log10() / 3 - 2.8).floor())
        counted = pl.when(count > 3e8).then(unix).when(count.is_between(30_000, 70_000) & (count % 1 > 0))
        written += 30 * pl.col("second").is_null()
        self.to_the_minute |= (parts["minute"].is_not_null() & parts["second"].is_null()).any()
        seconds = written.fill_null(counted.then((count - SPREADSHEET_EPOCH_DAYS) * DAY_S)) - self._origin
        known = parts.select("text", seconds=seconds, order=of_date(1, pl.Int32).fill_null(0))
        return table.join(known, "text", "left", maintain_order="left").drop("text")

    def settle(self, reports: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """The reports that were read in the file's own order, and a note if the scene's date had to tell it."""
        guessed = set(reports["order"].unique()) - {0}
        if len(self.orders or guessed) > 1 and guessed:
            raise SarshipError(
                f"{self._path} has dates that could have the day or the month first. Write them as 2024-02-01."
            )
        if self.orders:
            return reports.filter(pl.col("order").is_in([0, *self.orders])), []
        words = {DAY_FIRST: "day", MONTH_FIRST: "month"}
        return reports, [
            f"the dates of {self._path.name} are read {words[o]} first, which gives the scene's day" for o in guessed
        ]

    def _midnight(self, date: str) -> tuple[float | None, int]:
        numeric = DAY_AND_MONTH.fullmatch(date)
        try:
            readings = {
                order: dateutil.parser.parse(
                    date, dayfirst=bool(numeric) and order == DAY_FIRST, default=datetime(1, 1, 1)
                )
                for order in (DAY_FIRST, MONTH_FIRST)
            }
        except (ValueError, OverflowError):
            return None, 0
        seconds = {order: day.replace(tzinfo=UTC).timestamp() for order, day in readings.items() if day.year > 1}
        if not seconds or not numeric:
            return seconds.get(DAY_FIRST), 0
        if int(numeric[1]) > 12 or int(numeric[3]) > 12 or numeric[2] == ".":  # nobody writes 02.01. month first
            order = MONTH_FIRST if int(numeric[3]) > 12 else DAY_FIRST
            self.orders.add(order)
            return seconds[order], 0
        order = min(seconds, key=lambda order: abs(seconds[order] + DAY_S / 2 - self._origin))
        return seconds[order], order * (readings[DAY_FIRST] != readings[MONTH_FIRST])
