"""From what a user names to scenes: files, folders and arrays."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sarship.errors import SarshipError
from sarship.files import walk
from sarship.scenes.array import ArrayScene
from sarship.scenes.paired import PairedScene, xview3_files
from sarship.scenes.remote import Url
from sarship.scenes.scene import Scene
from sarship.scenes.sentinel1.product import MANIFEST, is_product

IMAGE_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".jp2"}


def open_scene(
    source: str | os.PathLike[str] | Url | NDArray,
    *,
    name: str | None = None,
    units: str | None = None,
    pixel_size_m: float | None = None,
    time: datetime | str | None = None,
    cross_pol: str | os.PathLike[str] | NDArray | None = None,
) -> Scene:
    """Open an image file, a Sentinel-1 product or an xView3 folder, or wrap an array.

    What is not stated is taken from it. `cross_pol` is a second image of the same scene, in another polarisation.
    """
    stated: dict[str, Any] = {"units": units, "pixel_size_m": pixel_size_m, "time": time}
    if isinstance(source, str | os.PathLike) and (files := xview3_files(Path(source))):
        name, stated["units"] = name or Path(source).resolve().name, units or "db"
        source, cross_pol = files[0], files[1] if len(files) > 1 else cross_pol
    if cross_pol is None:
        return _open_one(source, name, stated)
    with ExitStack() as on_failure:
        first, second = (on_failure.enter_context(_open_one(each, None, stated)) for each in (source, cross_pol))
        if first.radar or second.radar:
            raise SarshipError("A Sentinel-1 product holds its own polarisations. Leave out --cross-pol.")
        scene = PairedScene(first, second, name or first.name)
        scene.held.enter_context(on_failure.pop_all())
    return scene


def _open_one(source: str | os.PathLike[str] | Url | NDArray, name: str | None, stated: dict[str, Any]) -> Scene:
    if url := Url.of(source):
        return _open_url(url, name or url.path.name, stated)
    if not isinstance(source, str | os.PathLike):
        return ArrayScene(np.asanyarray(source), name or "array", **stated)
    path = Path(source)
    if path.is_dir() and not is_product(path):
        raise SarshipError(f"{path} is a folder. Name one image in it, or use open_scenes for all of them.")
    if not path.exists():
        raise SarshipError(f"{path} does not exist.")

    # Only now, since these load GDAL, which arrays and training do without.
    from sarship.scenes.raster import RasterScene
    from sarship.scenes.sentinel1.scene import Sentinel1Scene

    return (Sentinel1Scene if is_product(path) else RasterScene)(path, name, **stated)


def _open_url(url: Url, name: str, stated: dict[str, Any]) -> Scene:
    """GDAL reads an image where it lies. A zipped product is read whole in any case, so it is fetched first."""
    from sarship.scenes.raster import RasterScene

    if url.path.suffix.lower() != ".zip":
        return RasterScene(url, name, **stated)
    with ExitStack() as on_failure:
        copy = Path(on_failure.enter_context(tempfile.TemporaryDirectory(prefix="sarship-")), url.path.name)
        url.download(copy)
        scene = _open_one(copy, name, stated)
        scene.held.enter_context(on_failure.pop_all())
    return scene


def open_scenes(*inputs: str | os.PathLike[str], **stated: Any) -> Iterator[Scene]:
    """Each image among files and folders in turn, closed when the next is taken. Keywords are `open_scene`'s."""
    for name, path in find_inputs(inputs).items():
        with open_scene(path, name=name, **stated) as scene:
            yield scene


def is_one_scene(path: Path) -> bool:
    return is_product(path) or bool(xview3_files(path))


def find_inputs(inputs: Iterable[str | os.PathLike[str]], *, absent_too: bool = False) -> dict[str, Path | Url]:
    """Each scene among files, folders and URLs, named with as much of its path as tells it from the others."""
    sources: dict[tuple[str, ...], Path | Url] = {}
    for each in inputs:
        if url := Url.of(each):
            if sources.setdefault(url.parts, url) != url:  # they differ only in their queries
                sources[*url.parts[:-1], f"{len(sources)}-{url.parts[-1]}"] = url
            continue
        given = Path(each)
        if not given.exists() and not absent_too:
            raise SarshipError(f"{given} does not exist.")
        found = (
            [path for path in walk(given, is_one_scene) if path.suffix.lower() in IMAGE_SUFFIXES or is_one_scene(path)]
            if given.is_dir() and not is_one_scene(given)
            else [given.parent if given.name == MANIFEST else given]
        )
        if not found:
            raise SarshipError(f"{given} holds no TIFF, PNG or JPEG image, and no Sentinel-1 product.")
        for path in found:
            sources.setdefault(Path(os.path.normpath(path.absolute())).parts, path)

    tails = Counter(parts[-depth:] for parts in sources for depth in range(1, len(parts) + 1))
    named = {}
    for parts, source in sources.items():
        depth = next((depth for depth in range(1, len(parts)) if tails[parts[-depth:]] == 1), len(parts))
        named[Path(*parts[-depth:]).as_posix()] = source
    return named
