"""The order in which photos are offered, worked out while the user labels."""

import time
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from threading import Event, Thread
from typing import NamedTuple

from facepin.datasets import LabelledFace
from facepin.engine.finder import Finder
from facepin.errors import FacepinError, ImageError
from facepin.pages.folder import PhotoFolder
from facepin.pages.labelling.store import Store

_LARGE_ENOUGH = 250  # pixels; a larger face is no easier to label
_RESCAN_SECONDS, _RESCAN_TIME_SHARE = 2, 0.03


class Tier(IntEnum):
    """The first comes first."""

    WITH_FACES = 0
    UNRANKED = 1
    WITHOUT_FACES = 2
    UNREADABLE = 3


class Rank(NamedTuple):
    tier: Tier
    confidence: float = 0
    """Of the least confident face, from 0 to 1."""
    clarity: float = 0
    """Of the clearest face: its size times its confidence."""
    size: float = 0
    """Of that face, in pixels."""

    def sort_key(self, clear_first: bool) -> tuple[int, float]:
        return self.tier, -self.clarity if clear_first else self.confidence

    def note(self, clear_first: bool) -> str:
        if self.tier is Tier.WITH_FACES:
            return f"{self.size:.0f} px face" if clear_first else f"{self.confidence:.0%} sure"
        return {Tier.WITHOUT_FACES: "no face", Tier.UNREADABLE: "unreadable"}.get(self.tier, "")


UNRANKED = Rank(Tier.UNRANKED)


class Ranker:
    """Looks at each photo once, and at the folder again whenever the page asks for its list."""

    def __init__(self, folder: PhotoFolder, store: Store, finder: Finder) -> None:
        self._folder, self._store, self._finder = folder, store, finder
        self.ranks: dict[str, Rank] = {}
        """By the photo's key."""
        self.caught_up = Event()
        self._file_times: dict[str, float | None] = {}  # of the photos that could not be read
        self._wanted, self._stopping = Event(), Event()
        self._next_scan = time.monotonic() + _RESCAN_SECONDS
        self._thread = Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()
        self._thread.join()

    def request_scan(self) -> None:
        self._wanted.set()

    def catch_up(self) -> None:
        """Rank the photos that are new, and unreadable ones that have changed."""
        stored, unlabelled = self._store.images(), []
        for key, photo in self._folder.photos.items():
            if key in self._file_times and self._file_times[key] != self._file_time(key):
                del self.ranks[key], self._file_times[key]
            if key not in self.ranks:
                image = stored.get(photo.location)
                if image and image.labelled:
                    self.ranks[key] = _rank_of_labels(image.faces)
                else:
                    unlabelled.append(key)
        for key in unlabelled:
            if self._stopping.is_set():
                return
            self.ranks[key] = self._rank_by_model(key)
            self._scan_if_due()
        self.caught_up.set()

    def _work(self) -> None:
        while not self._stopping.is_set():
            with suppress(FacepinError):  # a faulty labels file is reported to the page
                self.catch_up()
            self._wanted.wait()
            self._stopping.wait(self._next_scan - time.monotonic())
            self._scan_if_due()

    def _scan_if_due(self) -> None:
        """A large folder is listed more seldom."""
        started = time.monotonic()
        if self._wanted.is_set() and started >= self._next_scan and not self._stopping.is_set():
            self._wanted.clear()
            with suppress(OSError):  # its drive may be back for the next scan
                self._folder.scan()
            pause = (time.monotonic() - started) / _RESCAN_TIME_SHARE
            self._next_scan = started + max(_RESCAN_SECONDS, pause)

    def _rank_by_model(self, key: str) -> Rank:
        file_time = self._file_time(key)
        try:
            faces = self._finder.find(self._folder.readable_path(key))
        except ImageError:
            self._file_times[key] = file_time  # it may be on its way in
            return Rank(Tier.UNREADABLE)
        confidences = faces.scores * (faces.confidence.mean(axis=1) if faces.scheme else 1)
        return _rank(faces.boxes.tolist(), confidences.tolist())

    def _file_time(self, key: str) -> float | None:
        with suppress(OSError):
            return self._folder.photo(key).path.stat().st_ctime
        return None


def _rank_of_labels(faces: list[LabelledFace]) -> Rank:
    boxes, confidences = [], []
    for face in faces:
        if (box := face.bounds) is not None:
            boxes.append(box.tolist())
            confidences.append(_confidence(face))
    return _rank(boxes, confidences)


def _confidence(face: LabelledFace) -> float:
    try:
        points = face.extra.get("confidence") or [1]
        return min(1, float(face.extra.get("score", 1)) * float(sum(points)) / len(points))
    except (TypeError, ValueError, OverflowError):  # another tool's idea of "confidence"
        return 0


def _rank(boxes: Sequence[Sequence[float]], confidences: Sequence[float]) -> Rank:
    if not boxes:
        return Rank(Tier.WITHOUT_FACES)
    sizes = [min(x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes]
    clarity, size = max(
        (min(size, _LARGE_ENOUGH) * confidence, size)
        for size, confidence in zip(sizes, confidences, strict=True)
    )
    return Rank(Tier.WITH_FACES, min(confidences), clarity, size)
