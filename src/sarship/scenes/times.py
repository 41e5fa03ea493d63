"""When an image was taken, from what a user types, a file's tags or its name."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from sarship.errors import SarshipError

# Tags that exporters put the time of imaging in, without their case and punctuation; the most specific first.
TAGS = (
    *("acquisitionstarttime", "acquisitiontime", "acquisitiondatetime", "acquisitionstartutc", "sensingtime"),
    *("sensingstart", "sensingstarttime", "productstarttime", "firstlinetime", "starttime", "startdatetime"),
    *("systemtimestart", "acquisitiondate", "datetime", "timestamp", "time"),
)
# Such as 20211223T051122, 2021-12-23 05:11:22.5+01:00, 2021:12:23 05:11:22 and 2021-12-23-05-11-22.
STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-:_/]?(\d\d)[-:_/]?(\d\d)[-tT_ ]?"
    r"(\d\d)[-:_]?(\d\d)[-:_]?(\d\d)(\.\d+)?(?!\d)([+-]\d\d:\d\d)?"
)


def as_utc(time: datetime | str) -> datetime:
    """A time without a zone is in UTC."""
    if isinstance(time, str):
        try:
            text = time.strip().upper().removesuffix("UTC").strip()
            if len(text) < len("20211223T0511"):
                raise ValueError("no time of day")
            time = datetime.fromisoformat(text)
        except ValueError:
            raise SarshipError(f"Cannot read the time {time!r}. Give it in UTC, as 2021-12-23T05:11:22.") from None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def time_of_file(tags: Mapping[str, str], stem: str) -> datetime | None:
    plain = {re.sub("[^a-z]", "", name.lower()): value for name, value in tags.items()}
    texts = [*(plain.get(name, "") for name in TAGS), stem]
    if "tifftagsoftware" not in plain:  # a program that signs a file stamps it with the time of writing
        texts.append(plain.get("tifftagdatetime", ""))
    for text in texts:
        if text is not stem and re.fullmatch(r"\d{13}", text):  # Earth Engine's milliseconds
            return datetime.fromtimestamp(int(text) / 1000, UTC)
        for stamp in STAMP.findall(text):
            with suppress(SarshipError):  # digits that are no date
                return as_utc("{}-{}-{}T{}:{}:{}{}{}".format(*stamp))
    return None
