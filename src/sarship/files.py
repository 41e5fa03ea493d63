"""Files that are written whole or not at all."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sarship.errors import SarshipError

DRAFT = ".sarship-"
LOCK = ".sarship.lock"
MAX_TEXT_BYTES, MAX_XML_BYTES = 1 << 30, 32 << 20  # the XML of real labels and products has under 3 MB


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a destination now, before the work that would fill it."""
    if path.is_dir():
        raise SarshipError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not overwrite:
        raise SarshipError(f"{path} exists. Pass --overwrite to replace it, or choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise SarshipError(f"Cannot write {path}: {folder} is a file, not a folder.")


def check_apart(written: Iterable[Path | None], read: Iterable[object]) -> None:
    """Refuse to write over an input, even with --overwrite."""
    inputs = {path.resolve() for path in read if isinstance(path, Path)}
    for path in written:
        if path and path.resolve() in inputs:
            raise SarshipError(f"{path} is an input. Choose another name to write to.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft path of the same name, which becomes `path` only if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT) as folder:
            draft = Path(folder, path.name)
            yield draft
            if draft.is_file():
                with draft.open("rb+") as file:  # or a power cut could leave the name on an empty file
                    os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise SarshipError(f"Cannot write {path}: {error.strerror or error}.") from error


def cache_folder() -> Path:
    """Where things are kept that can be made again. It may not exist."""
    import platformdirs

    return Path(os.environ.get("SARSHIP_CACHE") or platformdirs.user_cache_dir("sarship")).absolute()


def passing_folder() -> Path:
    """An empty folder that goes when this process ends."""
    folder = tempfile.mkdtemp(prefix="sarship-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def write_bytes(path: Path, content: bytes) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(content)


def read_bytes(path: Path, most: int = MAX_TEXT_BYTES) -> bytes:
    """Of labels and lists."""
    if path.stat().st_size > most:
        raise SarshipError(f"{path} has over {most >> 20} MB, which is too much for labels or a list.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SarshipError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def exclusive(path: Path, *, wait_s: float) -> Iterator[None]:
    """Hold `path` against other processes. It is let go however this one ends."""
    import sqlite3

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(path, timeout=wait_s)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        cause = "another sarship is working there" if "locked" in str(error) else error
        raise SarshipError(f"Cannot write in {path.parent}: {cause}.") from error
    with closing(lock):
        yield


def remove_drafts(folder: Path) -> None:
    """What a killed process left unfinished. Call it only while the folder is held."""
    for draft in folder.glob(f"{DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)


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
