"""The files of a labelled folder, and the pairing of labels with images wherever they lie."""

import re
from pathlib import Path, PureWindowsPath

from sarship.datasets.dataset import name_key, tags_in
from sarship.files import walk
from sarship.scenes.inputs import IMAGE_SUFFIXES


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = list(walk(root))
        self.images = [path for path in self.files if path.suffix.lower() in IMAGE_SUFFIXES]
        self.repairs: list[str] = []
        self._by_stem: dict[str, list[Path]] = {}
        for image in self.images:
            self._by_stem.setdefault(name_key(image.stem), []).append(image)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def image_for(self, name: str, near: Path) -> Path | None:
        """The image that `name` (a stem, file name or stale path) means: of those with its stem, the nearest."""
        named = PureWindowsPath(name.strip())
        stem = named.stem if named.suffix.lower() in IMAGE_SUFFIXES else named.name
        found = self._by_stem.get(name_key(stem), [])
        if len(found) < 2:
            return found[0] if found else None
        words = _words(f"{near.relative_to(self.root)} {named}")
        return max(
            found, key=lambda image: (len(words & (own := _words(str(image.relative_to(self.root))))), -len(own))
        )

    def tags(self, path: Path) -> set[str]:
        """The lists that the folders above `path` are named for."""
        return tags_in(str(path.relative_to(self.root).parent))

    def repair(self, path: Path, what: str) -> None:
        self.repairs.append(f"{path.relative_to(self.root).as_posix()}: {what}")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower())) | tags_in(text)
