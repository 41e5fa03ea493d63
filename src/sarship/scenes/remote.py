"""Scenes that a user names by URL. Nothing else in sarship opens a connection to read one."""

import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from sarship.errors import SarshipError

GDAL_PREFIXES = {
    "http": "/vsicurl/http://",
    "https": "/vsicurl/https://",
    "s3": "/vsis3/",
    "gs": "/vsigs/",
    "az": "/vsiaz/",
}
TIMEOUT_S = 60
MAX_DOWNLOAD_BYTES = 16 << 30


@dataclass(frozen=True, repr=False)
class Url:
    """It prints without its password and query, which may hold a key, so that results and messages can be shared."""

    full: str

    @staticmethod
    def of(given: object) -> "Url | None":
        if isinstance(given, str) and "://" in given and given.split("://")[0] in GDAL_PREFIXES:
            return Url(given)
        return given if isinstance(given, Url) else None

    def __repr__(self) -> str:
        return f"{self.full.split('://')[0]}://{'/'.join(self.parts)}"

    @property
    def parts(self) -> tuple[str, ...]:
        split = urlsplit(self.full)
        return split.netloc.rpartition("@")[2], *filter(None, unquote(split.path).split("/"))

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(*self.parts)

    @property
    def for_gdal(self) -> str:
        scheme, rest = self.full.split("://", 1)
        return GDAL_PREFIXES[scheme] + rest

    def version(self) -> list[str | None]:
        """What a web server says changes when the file does."""
        if not self.full.startswith("http"):
            return []
        with self._get({"Range": "bytes=0-0"}) as answer:  # not HEAD, which a signed URL refuses
            return [answer.headers[name] for name in ("ETag", "Last-Modified", "Content-Range", "Content-Length")]

    def download(self, path: Path) -> None:
        if not self.full.startswith("http"):
            raise SarshipError(f"{self} is a zip, which is read only over HTTP. Give its https:// address.")
        with self._get({}) as answer, path.open("wb") as file:
            if int(answer.headers["Content-Length"] or 0) > MAX_DOWNLOAD_BYTES:
                raise SarshipError(f"{self} has over {MAX_DOWNLOAD_BYTES >> 30} GB, which no product has.")
            shutil.copyfileobj(answer, file, 1 << 20)

    def _get(self, headers: dict[str, str]) -> Any:
        import http.client
        import urllib.request

        try:
            return urllib.request.urlopen(urllib.request.Request(self.full, headers=headers), timeout=TIMEOUT_S)
        except OSError as error:
            raise SarshipError(f"Cannot fetch {self}: {error}.") from None
        except (ValueError, http.client.HTTPException):  # whose messages repeat the whole address
            raise SarshipError(f"Cannot fetch {self}: the address or the server's answer is not valid.") from None
