"""The frames of a video, or the pages of a picture file, by number."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from itertools import accumulate, islice
from pathlib import Path
from threading import Lock, Thread
from typing import Literal, get_args

from facepin.errors import FacepinError, ImageError
from facepin.geometry import Pixels
from facepin.media.pages import read_pages
from facepin.media.video import is_video
from facepin.media.video_proxy import Proxy
from facepin.media.video_reader import VideoReader
from facepin.media.video_seeking import Cursor, SeekableVideo

Frames = Iterator[tuple[float, Pixels]]
"""Each one's seconds from the start, and its square pixels."""
Reader = Literal["viewer", "drafts", "helper"]
"""Each has a place of its own in a video, so that none loses another's or waits for it."""

_QUICK_PIXELS = 50_000_000  # decoded in about a tenth of a second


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
    def reading(self, first: int, reader: Reader) -> AbstractContextManager[Frames]:
        """The frames from `first` on."""

    def frame(self, number: int, reader: Reader) -> Pixels:
        with self.reading(number, reader) as frames:
            for _, pixels in frames:
                return pixels
        raise ImageError(f"frame {number} cannot be read")

    def stand_in(self, number: int) -> int | None:
        """The frame whose `draft` to show while this one is decoded; None if that is quick."""
        return None

    def draft(self, number: int, reader: Reader) -> Pixels:
        """The frame, perhaps reduced."""
        return self.frame(number, reader)

    def prepare(self) -> None:  # noqa: B027 (only a video needs it)
        """Start whatever makes seeks quicker."""

    def close(self) -> None:  # noqa: B027
        """End its threads, and close its files."""

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        seconds = self.time(self.frame_count - 1)
        return (self.frame_count - 1) / seconds if seconds > 0 else 1


def open_footage(path: Path, scratch: Path, give_way: Callable[[], None]) -> Footage:
    """`scratch` and `give_way` are as for `VideoFootage`."""
    return VideoFootage(path, scratch, give_way) if is_video(path) else PagedFootage(path)


class VideoFootage(Footage):
    """If its keyframes are far apart, a proxy is made in the background for quick seeks.

    Args:
        scratch: the folder for the proxy.
        give_way: is called between the proxy's frames, and may wait.
    """

    moves = True

    def __init__(self, path: Path, scratch: Path, give_way: Callable[[], None]) -> None:
        self.video = SeekableVideo(path)
        self.size = self.video.size
        self._cursors = {reader: (Cursor(self.video), Lock()) for reader in get_args(Reader)}
        self._quick_frames = _QUICK_PIXELS // (self.size[0] * self.size[1])
        self._scratch, self._give_way, self._is_closed = scratch, give_way, False
        self._proxy: Proxy | None = None
        self._proxy_maker = Thread(target=self._make_proxy, daemon=True)

    @property
    def frame_count(self) -> int:
        return self.video.frame_count

    def time(self, number: int) -> float:
        return self.video.time(number) - self.video.time(0)

    @contextmanager
    def reading(self, first: int, reader: Reader) -> Iterator[Frames]:
        cursor, lock = self._cursors[reader]
        start = self.video.time(0)
        with lock:
            yield ((frame.time - start, next(frame.views())) for frame in cursor.frames_from(first))

    def stand_in(self, number: int) -> int | None:
        cursor, lock = self._cursors["viewer"]
        if not lock.locked() and cursor.distance(number) <= self._quick_frames:
            return None
        return number if number < self._proxy_length else self.video.keyframe_before(number)

    def draft(self, number: int, reader: Reader) -> Pixels:
        if self._proxy and number < len(self._proxy):
            return self._proxy.frame(number)
        return self.frame(number, reader)

    def prepare(self) -> None:
        if self._proxy_maker.ident is None and self.video.longest_seek() > self._quick_frames:
            self._proxy_maker.start()

    def close(self) -> None:
        self._is_closed = True
        if self._proxy_maker.is_alive():
            self._proxy_maker.join()
        proxy, self._proxy = self._proxy, None
        if proxy is not None:
            proxy.close()
        for cursor, lock in self._cursors.values():
            with lock:
                cursor.close()

    @property
    def _proxy_length(self) -> int:
        return len(self._proxy or ())

    def _make_proxy(self) -> None:
        # Without one, seeks are only slower. The search reports what is wrong with the video.
        with suppress(FacepinError, OSError), closing(VideoReader(self.video.path)) as clip:
            self._proxy = proxy = Proxy(self.size, self._scratch)
            for frame in clip.frames():
                self._give_way()
                if self._is_closed:
                    return
                proxy.add(next(frame.moments()))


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

    def reading(self, first: int, reader: Reader) -> AbstractContextManager[Frames]:
        pages = islice(zip(self._times, self._pages, strict=False), first, None)
        return nullcontext(
            (time, page.picture().rgb if page.alpha is None else page.on("grey"))
            for time, page in pages
        )
