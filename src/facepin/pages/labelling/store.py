"""The labels file, which is whole and current on disk after every edit."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from filelock import FileLock

from facepin.datasets import LabelledImage, Labels, jsonl, read
from facepin.datasets.naming import keep_scheme, stored_scheme
from facepin.datasets.places import relative_to
from facepin.errors import LabelError
from facepin.files import atomic
from facepin.schemes import Scheme


class ConflictError(LabelError):
    """A picture's labels changed after the version that an edit started from."""


class Store:
    """Pictures go by their path from the file's folder. Threads and processes may share a file."""

    def __init__(self, path: Path, start: Callable[[], Labels]) -> None:
        """`start` gives what the file holds, or what it is to start with."""
        self.path = path
        self._stamp = self._stamp_on_disk()  # before reading, so that no later change is missed
        labels = start()
        self.scheme = labels.scheme
        self._lock = RLock()
        self._file_lock = FileLock(path.with_name(f".{path.name}.lock"))
        self._images: dict[str, LabelledImage] = {}
        self._lines: dict[str, bytes] = {}
        self._take(labels)
        if self._stamp:  # mirror pairs may have been added, and are wanted with or without an edit
            self._keep_scheme()

    def images(self) -> dict[str, LabelledImage]:
        """In the file's order. The mapping is replaced by an edit, never changed."""
        with self._current():
            return self._images

    def get(self, name: str) -> tuple[LabelledImage | None, str]:
        """A picture's labels, and their version."""
        with self._current():
            return self._images.get(name), self._version(name)

    def put(self, image: LabelledImage, version: str) -> str:
        """Save labels that were edited from `version`, and return their new one."""
        name, line = image.path.as_posix(), jsonl.line_of(image).encode()
        with self._lock, self._file_lock, self._current():
            repeated = name in self._images and self._line(name) == line  # its answer was lost
            if version != self._version(name) and not repeated:
                raise ConflictError(f"{name} was changed elsewhere since this page showed it")
            self._keep_scheme()
            images = self._images | {name: image}
            with atomic(self.path) as draft, draft.open("wb") as file:
                file.write(b"".join(line if key == name else self._line(key) for key in images))
                file.flush()
                os.fsync(file.fileno())
            self._images, self._lines[name], self._stamp = images, line, self._stamp_on_disk()
            return self._version(name)

    def prepare(self) -> None:
        """Spare the first edit of a long file the wait for all of its lines."""
        for name in self.images():
            with self._lock:
                if name in self._images:
                    self._line(name)

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Hold the labels still, having read them again if another program wrote the file."""
        with self._lock:
            if (stamp := self._stamp_on_disk()) != self._stamp:
                labels = read(self.path) if stamp else Labels([], self.scheme)
                refuse_other_scheme(self.path, labels, self.scheme)
                self._take(labels)
                self._stamp = stamp
            yield

    def _take(self, labels: Labels) -> None:
        images: dict[str, LabelledImage] = {}
        for image in relative_to(self.path.parent, labels.images):
            if images.setdefault(image.path.as_posix(), image) is not image:
                raise LabelError(f"{self.path} has two lines for {image.path}: keep one of them")
        self._images, self._lines = images, {}

    def _keep_scheme(self) -> None:
        if self.scheme != stored_scheme(self.path):
            keep_scheme(self.path, self.scheme)

    def _line(self, name: str) -> bytes:
        if name not in self._lines:
            self._lines[name] = jsonl.line_of(self._images[name]).encode()
        return self._lines[name]

    def _version(self, name: str) -> str:
        return hashlib.sha256(self._line(name) if name in self._images else b"").hexdigest()[:16]

    def _stamp_on_disk(self) -> tuple[int, int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def refuse_other_scheme(path: Path, labels: Labels, scheme: Scheme) -> None:
    """Points that are labelled keep their meaning; only those without names may be given some."""
    old, unnamed = labels.scheme, stored_scheme(path) is None
    if old.points == scheme.points or (unnamed and len(old) == len(scheme)):
        return
    if any(face.landmarks is not None for face in labels.faces()):
        raise LabelError(
            f"{path} is labelled with the {len(old)} points of {old.name!r}, not those of "
            f"{scheme.name!r}: leave --scheme out, or start another file with --labels"
        )
