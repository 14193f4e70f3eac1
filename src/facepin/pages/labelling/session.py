"""One folder being labelled: its photos, the order to see them in, and their labels."""

import hashlib
import heapq
import os
import shlex
from collections.abc import Collection
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from facepin.datasets import LabelledImage, Labels, jsonl, read
from facepin.datasets.formats import FACE_FILES, NATIVE
from facepin.datasets.naming import stored_scheme
from facepin.datasets.places import relative_to
from facepin.datasets.text import as_box
from facepin.engine.finder import Finder
from facepin.errors import ImageError, LabelError
from facepin.media.folders import walk
from facepin.pages.labelling.proposer import Proposer
from facepin.pages.labelling.store import Store, refuse_other_scheme
from facepin.schemes import Scheme

# Photos go by their least confident face, from 0 to 1, and these come after.
_UNRANKED, _NO_FACES, _UNREADABLE = 2.0, 3.0, 4.0


class Photo(NamedTuple):
    path: Path
    name: str
    """Its path from the labels file."""


class Session:
    def __init__(
        self,
        folder: Path,
        finder: Finder,
        scheme: Scheme | None = None,
        labels: Path | None = None,
        follow_links: bool = False,
    ) -> None:
        if not folder.is_dir():
            raise LabelError(f"{folder} is not a folder of photos")
        self.folder, self._root = folder, None if follow_links else folder.resolve()
        file = labels or folder / NATIVE
        paths = list(walk(folder))
        inside = [LabelledImage(path) for path in paths if self._is_inside(path)]
        self.links_left_out = len(paths) - len(inside)
        if not inside:
            hint = ", only links that lead out of it: add --follow-links" if paths else ""
            raise LabelError(f"{folder} holds no photos{hint}")
        # An id depends on the labels file, so a page left open cannot save into another folder's.
        salt = os.fsencode(file.resolve())
        names = (image.path.as_posix() for image in relative_to(file.parent, inside))
        self.photos = {
            hashlib.sha256(salt + os.fsencode(name)).hexdigest()[:16]: Photo(image.path, name)
            for image, name in zip(inside, names, strict=True)
        }
        self._ids = {photo.name: key for key, photo in self.photos.items()}
        self.store = Store(file, lambda: _starting_labels(folder, file, scheme, finder))
        self._proposer = Proposer(finder, self.store.scheme)
        self._ranks: dict[str, float] = {}
        self.ranked, self.closing = Event(), Event()

    @property
    def training_command(self) -> str:
        return f"facepin train landmarks {shlex.quote(str(self.store.path))} -o model.onnx"

    def rank(self) -> None:
        """Look at every photo that is still to do. The page does not wait for this."""
        stored = self.store.images()
        for key, photo in self.photos.items():
            if (image := stored.get(photo.name)) and image.labelled:
                self._ranks[key] = _stored_rank(image)
        self.store.prepare()
        for key, photo in self.photos.items():
            if self.closing.is_set():
                return
            if key not in self._ranks:
                try:
                    faces = self._proposer.finder.find(photo.path)
                except ImageError:
                    self._ranks[key] = _UNREADABLE
                    continue
                sure = faces.scores * (faces.confidence.mean(axis=1) if faces.scheme else 1)
                self._ranks[key] = float(sure.min(initial=_NO_FACES))
        self.ranked.set()

    def listing(self, done: bool, query: str, skip: Collection[str], most: int) -> dict[str, Any]:
        """The least confident photos to do, or the latest that are done, and the progress."""
        stored = {self._ids[n]: image for n, image in self.store.images().items() if n in self._ids}
        finished = {key: image for key, image in stored.items() if _is_done(image)}
        keys = list(reversed(finished)) if done else [k for k in self.photos if k not in finished]
        if query or skip:
            query = query.casefold()
            keys = [k for k in keys if k not in skip and query in self.photos[k].name.casefold()]
        count = len(keys)
        if not done:
            keys = heapq.nsmallest(most, keys, key=lambda key: self._ranks.get(key, _UNRANKED))
        rows = [
            {"id": key, "name": self._shown_name(key), "note": "" if done else self._note(key)}
            for key in keys[:most]
        ]
        faces = sum(not f.model_labelled for image in stored.values() for f in image.faces)
        progress = {"photos": len(self.photos), "done": len(finished), "ranked": len(self._ranks)}
        return {"rows": rows, "count": count, "faces": faces, **progress}

    def open(self, key: str) -> dict[str, Any]:
        """A photo's saved faces, or else proposals."""
        image, version = self.store.get(self.photos[key].name)
        record: dict[str, Any] = {"id": key, "name": self._shown_name(key), "version": version}
        record["confirmed"] = image is not None and _is_done(image)
        try:
            record["width"], record["height"] = LabelledImage(self.path(key)).size()
            if image and image.labelled:
                return record | {"faces": list(map(jsonl.record_of, image.faces))}
            return record | {"faces": self.propose(key)}
        except ImageError as error:
            return record | {"faces": [], "error": str(error)}

    def propose(self, key: str, box: Any = None) -> list[jsonl.Record]:
        stored = reversed(self.store.images().items())
        self._proposer.learn(
            (self.photos[self._ids[name]].path, image)
            for name, image in stored
            if name in self._ids and any(not f.model_labelled and f.has_points for f in image.faces)
        )
        picture = self._proposer.finder.load(self.path(key))
        faces = self._proposer.propose(picture, None if box is None else as_box(box))
        return list(map(jsonl.record_of, faces))

    def save(self, key: str, version: str, faces: list[Any], confirmed: bool) -> str:
        """Returns the new version. `confirmed` matters only for a photo without faces."""
        name = self.photos[key].name
        earlier, _ = self.store.get(name)
        extra = earlier.extra if earlier else {}
        image = jsonl.image_from(extra | {"image": "-", "faces": faces})
        image.path, image.labelled = Path(name), True
        image.extra["width"], image.extra["height"] = LabelledImage(self.path(key)).size()
        image.extra.pop("error", None)
        image.extra.pop("confirmed", None)
        if not faces:
            image.extra["confirmed"] = confirmed
        count = len(self.store.scheme)
        if any(f.landmarks is not None and len(f.landmarks) != count for f in image.faces):
            raise LabelError(f"a face needs {count} points: reload the page")
        version = self.store.put(image, version)
        self._ranks[key] = _stored_rank(image)
        return version

    def path(self, key: str) -> Path:
        """Checked at each use, because a photo may since have been replaced by a link."""
        path = self.photos[key].path
        if not self._is_inside(path):
            raise ImageError(f"{path} leads out of {self.folder}")
        return path

    def _is_inside(self, path: Path) -> bool:
        return self._root is None or Path(os.path.realpath(path)).is_relative_to(self._root)

    def _shown_name(self, key: str) -> str:
        return self.photos[key].path.relative_to(self.folder).as_posix()

    def _note(self, key: str) -> str:
        rank = self._ranks.get(key, _UNRANKED)
        notes = {_UNRANKED: "", _NO_FACES: "no face", _UNREADABLE: "unreadable", 0: "started"}
        return notes.get(rank, f"{rank:.0%}")


def _is_done(image: LabelledImage) -> bool:
    if image.faces:
        return not any(face.model_labelled for face in image.faces)
    return image.extra.get("confirmed") is True


def _stored_rank(image: LabelledImage) -> float:
    """A photo of which some faces are confirmed was left half done, and comes first."""
    ranks = [_NO_FACES]
    for face in image.faces:
        try:
            sure = face.extra.get("score", 0) * np.mean(face.extra.get("confidence") or 1)
        except (TypeError, ValueError):  # another tool's idea of "confidence"
            sure = 0
        ranks.append(float(sure) * face.model_labelled)
    return min(ranks)


def _starting_labels(folder: Path, file: Path, scheme: Scheme | None, finder: Finder) -> Labels:
    """The file's; or else those in .pts or .asf files, which the new file would hide."""
    if file.suffix != ".jsonl":
        raise LabelError(f"{file}: the page saves JSON Lines, so end the name in .jsonl")
    if not os.access(file.parent, os.W_OK):
        raise LabelError(
            f"cannot write in {file.parent}: give --labels FILE in a folder that you can"
        )
    labels = Labels([], Scheme.numbered(0))
    if file.exists():
        labels = read(file)
    elif file == folder / NATIVE and next(walk(folder, FACE_FILES.suffixes), None):
        labels = read(folder)
    model = finder.landmarker.scheme if finder.landmarker else Scheme.load("five")
    scheme = scheme or labels.scheme or stored_scheme(file) or model
    refuse_other_scheme(file, labels, scheme)
    return Labels(labels.images, scheme)
