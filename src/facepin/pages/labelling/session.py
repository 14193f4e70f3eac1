"""One folder being labelled: its photos, the order to see them in, and their labels."""

import heapq
import shlex
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from facepin.datasets import LabelledFace, LabelledImage, jsonl
from facepin.datasets.formats import NATIVE
from facepin.datasets.labels import upright_size
from facepin.datasets.text import as_box
from facepin.engine.finder import Finder
from facepin.errors import ImageError, LabelError
from facepin.media.picture import Picture
from facepin.pages.folder import PhotoFolder, searchable
from facepin.pages.labelling.progress import Progress, is_confirmed_empty
from facepin.pages.labelling.proposer import Proposer, has_unplaced_points, model_scheme
from facepin.pages.labelling.ranking import UNRANKED, Ranker
from facepin.pages.labelling.store import Store
from facepin.schemes import Scheme

# Proposals for a new scheme are learnt from the first faces, so these should be easy to label.
_CLEAR_FACES_FIRST = 10
_LARGEST_SCORE = 1e30  # it must fit in a float32


class Session:
    """Inside `with session:`, photos are ranked and new ones are noticed in the background.

    Args:
        folder: the photos, subfolders included.
        finder: makes the proposals.
        scheme: by default that of the labels, or else the finder's.
        labels: the file to save in; by default `labels.jsonl` in the folder.
        follow_links: also take photos that links lead to outside the folder.

    Raises:
        LabelError: there are no photos, or the labels are faulty or of another scheme.
    """

    def __init__(
        self,
        folder: Path,
        finder: Finder,
        scheme: Scheme | None = None,
        labels: Path | None = None,
        follow_links: bool = False,
    ) -> None:
        self.folder = PhotoFolder(folder, follow_links)
        self.store = Store(labels or folder / NATIVE, self.folder, scheme, model_scheme(finder))
        self.ranker = Ranker(self.folder, self.store, finder)
        self._proposer = Proposer(finder, self.store.scheme)
        self._last_progress = Progress({}, {})

    def __enter__(self) -> Self:
        self.ranker.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.ranker.stop()

    @property
    def training_command(self) -> str:
        return f"facepin train landmarks {shlex.quote(str(self.store.path))} -o model.onnx"

    def listing(self, done: bool, query: str, skip: Collection[str], most: int) -> dict[str, Any]:
        """The progress, and the first photos of one list, or of both lists that fit `query`."""
        self.ranker.request_scan()
        progress, ranks, clear_first = self._progress(), self.ranker.ranks, self._clear_first()
        photos, words = progress.photos, searchable(query).split()

        def wanted(keys: Iterable[str]) -> list[str]:
            listed = [key for key in keys if key not in skip]
            if words:
                return [key for key in listed if all(w in photos[key].search_text for w in words)]
            return listed

        def note(key: str) -> str:
            if key in progress.done:
                return "skipped" if progress.done[key].extra.get("skipped") else "done"
            if key in progress.touched:
                return "started"
            return ranks.get(key, UNRANKED).note(clear_first)

        started, fresh, finished = [], [], []
        if words or not done:
            started = wanted(key for key in progress.touched if key not in progress.done)
            fresh = wanted(key for key in photos if key not in progress.touched)
        if words or done:
            finished = wanted(progress.done)
        first_fresh = heapq.nsmallest(
            most, fresh, key=lambda key: ranks.get(key, UNRANKED).sort_key(clear_first)
        )
        keys = (started + first_fresh + finished)[:most]
        return {
            "rows": [{"id": key, "name": photos[key].name, "note": note(key)} for key in keys],
            "count": len(started) + len(fresh) + len(finished),
            "clear_first": clear_first,
            "photos": len(photos),
            "done": len(progress.done),
            "faces": progress.confirmed_faces,
            "ranked": len(ranks),
        }

    def open(self, key: str) -> dict[str, Any]:
        """A photo's saved faces, with the points that can be proposed by now, or else proposals."""
        photo = self.folder.photo(key)
        image, version = self.store.get(photo)
        faces = list(map(jsonl.record_of, image.faces)) if image else []
        record: dict[str, Any] = {"id": key, "name": photo.name, "version": version, "faces": faces}
        record["confirmed"] = image is not None and is_confirmed_empty(image)
        record["clear_first"] = self._clear_first()
        try:
            record["width"], record["height"] = upright_size(self.path(key))
            if not (image and image.labelled):
                record["faces"] = self.propose(key)
            elif any(has_unplaced_points(face, self.store.scheme) for face in image.faces):
                record["faces"] = self._completed(key, image.faces)
        except ImageError as error:
            record["error"] = str(error)
        return record

    def propose(self, key: str, box: Any = None) -> list[jsonl.Record]:
        """Every face in a photo, or the one in `box`."""
        picture = self._picture_to_propose_for(key)
        faces = self._proposer.propose(picture, None if box is None else as_box(box))
        return list(map(jsonl.record_of, faces))

    def complete(self, key: str, faces: list[Any]) -> list[jsonl.Record]:
        """The same faces, with a proposal for each point that is still to be placed."""
        return self._completed(key, self._parsed(faces))

    def save(self, key: str, version: str, faces: list[Any], confirmed: bool) -> str:
        """Returns the new version. `confirmed` matters only for a photo without faces."""
        photo = self.folder.photo(key)
        earlier = self.store.get(photo)[0] or LabelledImage(photo.path)
        extra = {
            k: v for k, v in earlier.extra.items() if k not in ("error", "skipped", "confirmed")
        }
        image = LabelledImage(photo.path, self._parsed(faces), extra | {"modified": _now()})
        with suppress(ImageError):  # the edit is worth keeping even if its photo has gone
            image.extra["width"], image.extra["height"] = upright_size(self.path(key))
        if not faces:
            image.extra["confirmed"] = confirmed
        _check_new_boxes(image, earlier)
        return self.store.put(photo, image, version)

    def skip(self, key: str) -> None:
        """Count a photo that cannot be shown as done. Any labels that it has stay as they are."""
        photo = self.folder.photo(key)
        if photo.path.exists() or photo.path.is_symlink():  # else it leaves the list anyway
            earlier, version = self.store.get(photo)
            image = earlier or LabelledImage(photo.path, labelled=False)
            extra = image.extra | {"skipped": True, "modified": _now()}
            self.store.put(photo, replace(image, extra=extra), version)
        else:
            self.folder.scan()

    def path(self, key: str) -> Path:
        return self.folder.readable_path(key)

    def _progress(self) -> Progress:
        """Worked out again only after a change, as the page asks every few seconds."""
        photos, images, last = self.folder.photos, self.store.images(), self._last_progress
        if last.photos is not photos or last.images is not images:
            last = self._last_progress = Progress(photos, images)
        return last

    def _clear_first(self) -> bool:
        if self._proposer.knows_scheme:
            return False
        return self._progress().confirmed_faces < _CLEAR_FACES_FIRST

    def _picture_to_propose_for(self, key: str) -> Picture:
        """The proposer first learns from what has been confirmed by now."""
        if not self._proposer.knows_scheme:
            stored = self._progress().touched
            self._proposer.learn((self.folder.photo(k).path, image) for k, image in stored.items())
        return self._proposer.finder.load(self.path(key))

    def _completed(self, key: str, faces: list[LabelledFace]) -> list[jsonl.Record]:
        completed = self._proposer.complete(self._picture_to_propose_for(key), faces)
        return list(map(jsonl.record_of, completed))

    def _parsed(self, records: list[Any]) -> list[LabelledFace]:
        faces, count = list(map(jsonl.face_from, records)), len(self.store.scheme)
        for face in faces:
            if face.landmarks is not None and len(face.landmarks) != count:
                raise LabelError(f"a face needs {count} points: reload the page")
            if abs(face.extra.get("score", 0)) > _LARGEST_SCORE:
                raise LabelError("a face's score is out of range")
        return faces


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _check_new_boxes(image: LabelledImage, earlier: LabelledImage) -> None:
    """A faulty box that came with the file must not stand in the way of other edits."""
    old = [face.box.tolist() for face in earlier.faces if face.box is not None]
    width, height = image.recorded_size or (float("inf"), float("inf"))
    for face in image.faces:
        if face.box is not None and face.sets is None and face.box.tolist() not in old:
            x0, y0, x1, y1 = face.box.tolist()
            if not (max(x0, 0) < min(x1, width) and max(y0, 0) < min(y1, height)):
                raise LabelError("a box has no size, or lies outside the photo")
