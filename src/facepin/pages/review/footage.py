"""The frames of a video, or the pages of a picture file, by number."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate, islice
from pathlib import Path
from threading import Lock

from facepin.errors import ImageError
from facepin.geometry import Pixels
from facepin.media.pages import read_pages
from facepin.media.video import is_video
from facepin.media.video_seeking import Cursor, SeekableVideo

Frames = Iterator[tuple[float, Pixels]]
"""Each one's seconds from the start, and its square pixels."""


class Footage(ABC):
    """Threads may share it."""

    size: tuple[int, int]
    """The width and height that hold the first frame, or every page."""
    moves: bool
    """Whether the frames follow each other in time."""

    @property
    @abstractmethod
    def frame_count(self) -> int: ...

    @abstractmethod
    def time(self, number: int) -> float:
        """In seconds from the start."""

    @abstractmethod
    def reading(self, first: int, aside: bool = False) -> AbstractContextManager[Frames]:
        """The frames from `first` on. Reading `aside` does not lose the viewer's place."""

    def frame(self, number: int, aside: bool = False) -> Pixels:
        with self.reading(number, aside) as frames:
            for _, pixels in frames:
                return pixels
        raise ImageError(f"frame {number} cannot be read")

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        seconds = self.time(self.frame_count - 1)
        return (self.frame_count - 1) / seconds if seconds > 0 else 1


def open_footage(path: Path) -> Footage:
    return VideoFootage(path) if is_video(path) else PagedFootage(path)


class VideoFootage(Footage):
    moves = True

    def __init__(self, path: Path) -> None:
        self.video = SeekableVideo(path)
        self.size = self.video.size
        self._cursors = {aside: (Cursor(self.video), Lock()) for aside in (False, True)}

    @property
    def frame_count(self) -> int:
        return self.video.frame_count

    def time(self, number: int) -> float:
        return self.video.time(number) - self.video.time(0)

    @contextmanager
    def reading(self, first: int, aside: bool = False) -> Iterator[Frames]:
        cursor, lock = self._cursors[aside]
        start = self.video.time(0)
        with lock:
            yield ((frame.time - start, next(frame.views())) for frame in cursor.frames_from(first))


class PagedFootage(Footage):
    def __init__(self, path: Path) -> None:
        document = read_pages(path)
        self._pages, self.moves = document.pages, document.animated
        heights, widths, _ = zip(*(page.rgb.shape for page in self._pages), strict=True)
        self.size = max(widths), max(heights)
        self._times = list(accumulate((p.milliseconds / 1000 for p in self._pages), initial=0.0))

    @property
    def frame_count(self) -> int:
        return len(self._pages)

    def time(self, number: int) -> float:
        return self._times[number]

    def reading(self, first: int, aside: bool = False) -> AbstractContextManager[Frames]:
        pages = islice(zip(self._times, self._pages, strict=False), first, None)
        return nullcontext(
            (time, page.picture().rgb if page.alpha is None else page.on("grey"))
            for time, page in pages
        )
