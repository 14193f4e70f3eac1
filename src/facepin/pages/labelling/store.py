"""The labels file, which is whole and current on disk after every edit."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import RLock

from filelock import FileLock

from facepin.datasets import LabelledImage, Labels, jsonl, read
from facepin.datasets.formats import FACE_FILES, NATIVE
from facepin.datasets.naming import in_scheme, keep_scheme, stored_scheme
from facepin.datasets.places import picture_path, picture_root, possible_roots, relative_to
from facepin.datasets.text import lines
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.media.folders import walk
from facepin.pages.endpoints import ConflictError
from facepin.pages.folder import Photo, PhotoFolder
from facepin.schemes import NO_POINTS, Scheme


class Store:
    """An edit rewrites its own line and no other. Threads and processes may share a file.

    Args:
        path: the JSON Lines file, which need not exist yet.
        folder: the photos.
        scheme: the one that the user asked for, if any.
        fallback: the scheme to take if the labels have none either.
    """

    def __init__(
        self, path: Path, folder: PhotoFolder, scheme: Scheme | None, fallback: Scheme
    ) -> None:
        if path.suffix != ".jsonl":
            raise LabelError(f"{path}: the page saves JSON Lines, so end the name in .jsonl")
        if not os.access(path.parent, os.W_OK):
            raise LabelError(
                f"cannot write in {path.parent}: give --labels FILE in a folder that you can"
            )
        self.path, self._folder = path, folder
        self._lock = RLock()
        self._file_lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._images: dict[str, LabelledImage] = {}
        self._lines: dict[str, bytes] = {}
        self._stamp = self._stamp_on_disk()  # before reading, so that no later change is missed
        labels, texts = self._read_file() if self._stamp else self._read_face_files()
        self.scheme = scheme or labels.scheme or stored_scheme(path) or fallback
        self._take(labels, texts)
        if self._stamp:  # mirror pairs may have been added, and are wanted with or without an edit
            keep_scheme(path, self.scheme)

    def images(self) -> dict[str, LabelledImage]:
        """By `Photo.location`, in the file's order. The mapping is replaced, never changed."""
        with self._current():
            return self._images

    def get(self, photo: Photo) -> tuple[LabelledImage | None, str]:
        """A photo's labels, and their version."""
        with self._current():
            return self._images.get(photo.location), self._version(photo)

    def put(self, photo: Photo, image: LabelledImage, version: str) -> str:
        """Save labels that were edited from `version`, and return their new one."""
        with self._lock, self._file_lock, self._current():
            if version != self._version(photo):
                raise ConflictError(f"{photo.name} was changed elsewhere since this page showed it")
            if earlier := self._images.get(photo.location):
                image = replace(image, path=earlier.path)
            else:
                (image,) = relative_to(self._root, [replace(image, path=photo.path)])
            texts = self._lines | {photo.location: jsonl.line_of(image).encode()}
            keep_scheme(self.path, self.scheme)
            with atomic(self.path) as draft, draft.open("wb", buffering=2**20) as file:
                file.writelines(texts.values())
                file.flush()
                os.fsync(file.fileno())
            self._images, self._lines = self._images | {photo.location: image}, texts
            self._stamp = self._stamp_on_disk()
            return self._version(photo)

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Hold the labels still, having read them again if another program wrote the file."""
        with self._lock:
            if (stamp := self._stamp_on_disk()) != self._stamp:
                labels, texts = self._read_file() if stamp else (Labels([], NO_POINTS), [])
                self._take(labels, texts)
                self._stamp = stamp
            yield

    def _read_file(self) -> tuple[Labels, list[str]]:
        """The images, with their names as they are stored, and the line of each."""
        numbered = lines(self.path)
        labels = in_scheme(jsonl.parse(self.path, numbered), stored_scheme(self.path), self.path)
        return labels, [f"{line}\n" for _, line in numbered]

    def _read_face_files(self) -> tuple[Labels, list[str]]:
        """The labels in .pts or .asf files, which a new file in their folder would hide."""
        folder = self._folder.path
        if self.path != folder / NATIVE or not any(walk(folder, FACE_FILES.suffixes)):
            return Labels([], NO_POINTS), []
        labels = read(folder)
        images = relative_to(folder, labels.images)
        return Labels(images, labels.scheme), list(map(jsonl.line_of, images))

    def _take(self, labels: Labels, texts: list[str]) -> None:
        self._refuse_other_scheme(labels)
        locate = self._folder.location
        present = {photo.location for photo in self._folder.photos.values()}
        names = [image.path for image in labels.images]
        roots = possible_roots(self.path.parent)
        root = picture_root(roots, names, is_picture=lambda path: locate(path) in present)
        images: dict[str, LabelledImage] = {}
        for image in labels.images:
            if images.setdefault(locate(picture_path(root, image.path)), image) is not image:
                raise LabelError(f"{self.path} has two lines for {image.path}: keep one of them")
        self._root, self._images = root, images
        self._lines = dict(zip(images, map(str.encode, texts), strict=True))

    def _refuse_other_scheme(self, labels: Labels) -> None:
        """Points that are labelled keep their meaning; only unnamed ones may be given names."""
        old, new = labels.scheme, self.scheme
        if old.points == new.points or (len(old) == len(new) and not stored_scheme(self.path)):
            return
        if any(face.landmarks is not None for face in labels.faces()):
            raise LabelError(
                f"{self.path} is labelled with the {len(old)} points of {old.name!r}, not those of "
                f"{new.name!r}: leave --scheme out, or start another file with --labels"
            )

    def _version(self, photo: Photo) -> str:
        return hashlib.sha256(self._lines.get(photo.location, b"")).hexdigest()[:16]

    def _stamp_on_disk(self) -> tuple[int, int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
