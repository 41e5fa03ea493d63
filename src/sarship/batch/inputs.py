"""What a batch is given: files, folders, globs, URLs, and lists of them."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sarship.errors import SarshipError
from sarship.files import read_text
from sarship.scenes.inputs import IMAGE_SUFFIXES, find_inputs, is_one_scene
from sarship.scenes.remote import Url

LIST_SUFFIXES = (".txt", ".lst", ".list")


def batch_inputs(inputs: Iterable[str | os.PathLike[str]]) -> dict[str, Path | Url]:
    """Each scene by name. A listed file that is absent stays among them, to fail alone."""
    given = []
    for each in (os.fspath(each) for each in inputs):
        if not Url.of(each) and each.lower().endswith(LIST_SUFFIXES) and Path(each).is_file():
            lines = (line.strip().strip('"') for line in read_text(Path(each)).splitlines())
            given += [
                found for line in lines if line and line[0] != "#" for found in _expanded(line, Path(each).parent)
            ]
        elif Url.of(each) or any(Path(found).exists() for found in _expanded(each, Path())):
            given += _expanded(each, Path())
        else:
            raise SarshipError(f"{each} {'matches no scene' if glob.has_magic(each) else 'does not exist'}.")
    if not given:
        raise SarshipError("There is no scene to search: the list is empty.")
    return find_inputs(given, absent_too=True)


def _expanded(entry: str, beside: Path) -> Iterator[str | Path]:
    """A relative path is taken from `beside`, or else from the current folder."""
    if Url.of(entry):
        yield entry
        return
    places = [folder / Path(entry).expanduser() for folder in (beside, Path())]
    for place in places:
        matches = map(Path, sorted(glob.glob(str(place), recursive=True)))  # noqa: PTH207  (Path.glob takes no whole path)
        scenes = (
            [place] if place.exists() else [m for m in matches if m.suffix.lower() in IMAGE_SUFFIXES or is_one_scene(m)]
        )
        if scenes:
            yield from scenes
            return
    yield places[0]
