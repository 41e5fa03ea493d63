"""Files that are written whole or not at all."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sarship.errors import SarshipError


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a destination now, before the work that would fill it."""
    if path.is_dir():
        raise SarshipError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not overwrite:
        raise SarshipError(f"{path} exists. Pass --overwrite to replace it, or choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise SarshipError(f"Cannot write {path}: {folder} is a file, not a folder.")


def check_apart(written: Iterable[Path | None], read: Iterable[Path | None]) -> None:
    """Refuse to write over an input, even with --overwrite."""
    inputs = {path.resolve() for path in read if path}
    for path in written:
        if path and path.resolve() in inputs:
            raise SarshipError(f"{path} is an input. Choose another name to write to.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft path of the same name, which becomes `path` only if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".sarship-") as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise SarshipError(f"Cannot write {path}: {error.strerror or error}.") from error


def passing_folder() -> Path:
    """An empty folder that goes when this process ends."""
    folder = tempfile.mkdtemp(prefix="sarship-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def write_bytes(path: Path, content: bytes) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(content)


def walk(folder: Path, whole: Callable[[Path], bool] = lambda folder: False) -> Iterator[Path]:
    """Every file under `folder` in name order, through links, without hidden files and archive litter.

    A folder that is `whole` is given as if it were a file.
    """
    seen = set()

    def descend(parent: Path) -> Iterator[Path]:
        seen.add(parent.resolve())
        for child in sorted(parent.iterdir()):
            if child.name.startswith(".") or child.name == "__MACOSX":
                continue
            if not child.is_dir() or whole(child):
                yield child
            elif child.resolve() not in seen:
                yield from descend(child)

    return descend(folder)
