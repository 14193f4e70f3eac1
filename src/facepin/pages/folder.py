"""The photos of a folder, which may come and go while a page works on it."""

import hashlib
import os
import unicodedata
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from facepin.errors import ImageError, LabelError
from facepin.media.folders import walk
from facepin.media.images import SUFFIXES
from facepin.pages.endpoints import NotFoundError


class Photo(NamedTuple):
    path: Path
    name: str
    """Its path from the folder."""
    location: str
    """As `PhotoFolder.location` gives it."""
    search_text: str


class PhotoFolder:
    """The page knows a photo by a key, so it can ask for no other file."""

    def __init__(
        self,
        path: Path,
        follow_links: bool,
        suffixes: Container[str] = SUFFIXES,
        leave_out: Path | None = None,
    ) -> None:
        if not path.is_dir():
            raise LabelError(f"{path} is not a folder of photos")
        self.path, self._root = path, None if follow_links else path.resolve()
        self._suffixes, self._leave_out = suffixes, leave_out
        self.photos: dict[str, Photo] = {}
        """Those of the last scan, by key. The mapping is replaced, never changed."""
        self.links_left_out = 0
        self._seen: dict[str, Photo] = {}  # an edit may arrive after its photo has gone
        self._real_folders: dict[Path, str] = {}
        self.scan()
        if not self.photos:
            hint = ", only links that lead out of it: add --follow-links"
            raise LabelError(f"{path} holds no photos{hint if self.links_left_out else ''}")

    def scan(self) -> None:
        """List the folder again."""
        paths = list(walk(self.path, self._suffixes, self._leave_out))
        known = {photo.path: key for key, photo in self._seen.items()}
        photos = {}
        for path in paths:
            if path in known:
                photos[known[path]] = self._seen[known[path]]
            elif self._is_inside(path):
                name = path.relative_to(self.path).as_posix()
                key = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
                photos[key] = Photo(path, name, self.location(path), searchable(name))
        self._seen, self.photos = self._seen | photos, photos
        self.links_left_out = len(paths) - len(photos)

    def photo(self, key: str) -> Photo:
        if key not in self._seen:
            raise NotFoundError(f"this photo is no longer in {self.path}")
        return self._seen[key]

    def readable_path(self, key: str) -> Path:
        """Checked at each use, because a photo may since have been replaced by a link."""
        path = self.photo(key).path
        if not self._is_inside(path):
            raise ImageError(f"{path} leads out of {self.path}")
        return path

    def location(self, path: Path) -> str:
        """The same for every way of naming a file's folder, whether or not the file is there."""
        if path.parent not in self._real_folders:
            self._real_folders[path.parent] = os.path.realpath(path.parent)
        return f"{self._real_folders[path.parent]}{os.sep}{path.name}"

    def _is_inside(self, path: Path) -> bool:
        return self._root is None or Path(os.path.realpath(path)).is_relative_to(self._root)


def searchable(text: str) -> str:
    """Without case or accents, which macOS stores apart from their letters."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    if decomposed.isascii():
        return decomposed
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))
