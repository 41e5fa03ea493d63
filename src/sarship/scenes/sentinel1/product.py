"""The files of a product, in a folder or a zip. They are told by their contents, since archives rename them."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sarship.errors import SarshipError
from sarship.files import MAX_XML_BYTES, walk

MANIFEST = "manifest.safe"
HEADER_BYTES = 2048
MAX_FILES, MAX_BYTES = 2000, 32 << 30  # real ones have under 100 and 8 GB
HEADER = re.compile(rb"<(product|calibration|noise|rfi)[ >].*?<productType>(\w+)<.*?<polarisation>(\w\w)<", re.DOTALL)


def is_product(path: Path) -> bool:
    """Whether `path` claims to be a product: any zip, a manifest, or a folder that holds one."""
    if path.is_dir():
        return (path / MANIFEST).is_file() or path.suffix.upper() == ".SAFE"
    return path.name == MANIFEST or path.suffix.lower() == ".zip"


class Product:
    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == MANIFEST else path
        if self.path.is_dir():
            self._sizes = {each.relative_to(self.path).as_posix(): each.stat().st_size for each in walk(self.path)}
        else:
            with self._damage(), zipfile.ZipFile(self.path) as archive:
                self._sizes = {
                    each.filename: each.file_size for each in archive.infolist() if "/." not in f"/{each.filename}"
                }
        if len(self._sizes) > MAX_FILES or sum(self._sizes.values()) > MAX_BYTES:
            raise SarshipError(
                f"{self.path} is no real product: it holds over {MAX_FILES} files or {MAX_BYTES >> 30} GB."
            )
        self._xml: dict[tuple[str, str], str] = {}  # by root element and polarisation
        for name in self._sizes:
            if "annotation" in PurePosixPath(name).parts and name.lower().endswith(".xml"):
                self._identify(name)
        manifests = [name for name in self._sizes if PurePosixPath(name).name == MANIFEST]
        manifest = self._read(manifests[0]) if manifests else b""
        if not self.polarisations:
            what = (
                "a Sentinel-2 product, which is optical"
                if b"sentinel-2" in manifest.lower()
                else "no Sentinel-1 product"
            )
            raise SarshipError(
                f"{self.path} is {what}. sarship reads radar: a Sentinel-1 GRD product, or an image file."
            )
        listed = [each.decode() for each in re.findall(rb"transmitterReceiverPolarisation>(\w\w)<", manifest)]
        self.listed_polarisations = list(dict.fromkeys([*self.polarisations, *listed]))
        version = re.search(rb'name="Sentinel-1 IPF" version="([\d.]+)"', manifest)
        self.processor = float(version[1]) if version else None

    @property
    def polarisations(self) -> list[str]:
        """Those with an annotation; co-polarised first."""
        return sorted((each for kind, each in self._xml if kind == "product"), key=lambda each: each[0] != each[1])

    def xml(self, kind: str, polarisation: str) -> Element | None:
        """The `product`, `calibration` or `noise` annotation, if there is one."""
        name = self._xml.get((kind, polarisation))
        with self._damage():
            return ElementTree.fromstring(self._read(name)) if name else None

    def had_interference(self, polarisation: str) -> bool:
        """Processors from version 3.40 say so."""
        name = self._xml.get(("rfi", polarisation))
        return name is not None and b"<rfiDetected>true<" in self._read(name)

    def measurement(self, polarisation: str) -> str | None:
        """GDAL's name for the polarisation's TIFF; None if it is absent or empty."""
        stem = PurePosixPath(self._xml["product", polarisation]).stem
        tiffs = [name for name, size in self._sizes.items() if size and name.lower().endswith((".tif", ".tiff"))]
        found = [name for name in tiffs if PurePosixPath(name).stem == stem]
        found = found or [
            name for name in tiffs if polarisation.lower() in re.split(r"[-_.]", PurePosixPath(name).name.lower())
        ]
        if not found:
            return None
        return (
            str(self.path.absolute() / found[0])
            if self.path.is_dir()
            else f"/vsizip/{{{self.path.absolute()}}}/{found[0]}"
        )

    def _identify(self, name: str) -> None:
        with self._open(name) as file:
            header = HEADER.search(file.read(HEADER_BYTES))
        if not header:
            return
        kind, product_type, polarisation = (part.decode() for part in header.groups())
        if product_type != "GRD":
            raise SarshipError(
                f"{self.path} is a Sentinel-1 {product_type} product. "
                "sarship reads GRD: download the GRD of the same pass."
            )
        if self._xml.setdefault((kind, polarisation), name) != name:
            raise SarshipError(f"{self.path} holds more than one product. Unpack it, and name the folder.")

    def _read(self, name: str) -> bytes:
        if self._sizes[name] > MAX_XML_BYTES:
            raise SarshipError(f"{self.path} is no real product: {name} has over {MAX_XML_BYTES >> 20} MB.")
        with self._open(name) as file:
            return file.read()

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if self.path.is_dir():
            with (self.path / name).open("rb") as file:
                yield file
        else:
            with self._damage(), zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
                yield member

    @contextmanager
    def _damage(self) -> Iterator[None]:
        try:
            yield
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            ElementTree.ParseError,
            NotImplementedError,
            RuntimeError,
        ) as error:
            raise SarshipError(f"{self.path} is truncated or damaged ({error}). Download it again.") from error
