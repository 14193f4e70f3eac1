"""One review: its files, their masks, and the search that runs behind the page."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Condition, Event, Lock, Thread
from typing import Self

from facepin.edit.masks.file import fingerprint
from facepin.edit.masks.frames import FrameMasks
from facepin.edit.masks.painting import Method, Shape, check_style, margin_for
from facepin.edit.masks.sections import Section
from facepin.engine.finder import Finder
from facepin.errors import FacepinError
from facepin.pages.endpoints import NotFoundError
from facepin.pages.review.footage import Footage, VideoFootage, open_footage
from facepin.pages.review.scanning import finish_scan
from facepin.pages.review.sources import Sources
from facepin.pages.review.store import Store

_OPEN_FILES = 2  # an edit of the last one may still be on its way


class StoppedError(Exception):
    """Ends work in the background."""


class Session:
    """Inside `with session:` the files are searched, the one on the page first.

    Args:
        shape: None leaves that of a masks file that exists, and is otherwise a rectangle.
        margin: for the files that have not been searched yet.

    Raises:
        FacepinError: a setting or the masks file is faulty, or a lone file cannot be read or is
            not the one that the masks were made for.
    """

    def __init__(
        self,
        sources: Sources,
        finder: Finder,
        method: Method = "solid",
        shape: Shape | None = None,
        margin: float | None = None,
    ) -> None:
        check_style(method, shape, margin)
        self.sources, self.finder, self.method, self.shape = sources, finder, method, shape
        self.errors: dict[str, str] = {}
        """Why a file could not be searched, by key."""
        self.stopping, self.searched = Event(), Event()
        self._shown: str | None = None
        self._margin = margin_for(shape or "rectangle", margin)
        self._sections: dict[str, Section] = {}
        self._footage: dict[str, Footage] = {}  # the one used longest ago first
        self._opening, self._viewers = Lock(), 0
        self._viewers_change = Condition()
        self._thread = Thread(target=self._search, daemon=True)
        if not sources.is_folder:
            self.footage(
                next(iter(sources.names))
            )  # a file that is unreadable leaves no masks file
        self.store = Store(sources.masks)
        try:
            self._take_lone_section()
        except BaseException:
            self.store.close()
            raise

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        self._thread.join()
        for footage in self._footage.values():
            footage.close()
        self.store.close()

    def section(self, key: str) -> Section:
        """Raises a `FacepinError` if the masks under this file's name are for other footage."""
        if key not in self._sections:
            path, shape = self.sources.file(key), self.shape or "rectangle"
            name = self.sources.names[key]
            self._sections[key] = self.store.section_for(name, path, shape, self._margin)
        return self._sections[key]

    def begun_sections(self) -> dict[str, Section]:
        """By key, those of the files that are known to be the ones that the masks are for."""
        return self._sections.copy()

    def footage(self, key: str) -> Footage:
        with self._opening:
            path, scratch = self.sources.file(key), self.sources.masks.parent
            footage = self._footage.pop(key, None) or open_footage(path, scratch, self._wait)
            self._footage[key] = footage
            is_full = len(self._footage) > _OPEN_FILES
            oldest = self._footage.pop(next(iter(self._footage))) if is_full else None
        if oldest:
            Thread(target=oldest.close).start()  # it may wait for this very viewer
        section = self._sections.get(key)
        if isinstance(footage, VideoFootage) and section and section.finished:
            footage.video.confirm_count(len(section.offsets))
        return footage

    def show(self, key: str) -> Footage:
        """Take note that the page has opened this file."""
        self._shown, footage = key, self.footage(key)
        with self._opening:
            footage.prepare()
        return footage

    def scanned(self, key: str, number: int) -> FrameMasks | None:
        """A frame's masks before any edit; None if the search has not come that far."""
        return self.store.frame(self.section(key), number)

    def footage_at(self, key: str, number: int) -> Footage:
        """For reading that frame, once its number is checked against what the search found."""
        footage, section = self.footage(key), self.section(key)
        if not 0 <= number < footage.frame_count:
            raise NotFoundError(f"there is no frame {number}")
        nearest = self.scanned(key, min(number, len(section.offsets) - 1))
        if isinstance(footage, VideoFootage) and nearest and nearest.time is not None:
            footage.video.confirm_time(nearest.frame, nearest.time)
        return footage

    @contextmanager
    def viewing(self) -> Iterator[None]:
        """The search pauses meanwhile, which leaves the processor to what the user waits for."""
        with self._viewers_change:
            self._viewers += 1
        try:
            yield
        finally:
            with self._viewers_change:
                self._viewers -= 1
                self._viewers_change.notify_all()

    def give_way(self) -> None:
        """For work in the background: wait for the viewer, and raise once it is time to stop."""
        self._wait()
        if self.stopping.is_set():
            raise StoppedError

    def _wait(self) -> None:
        with self._viewers_change:
            self._viewers_change.wait_for(lambda: not self._viewers)

    def _take_lone_section(self) -> None:
        """A lone file may have been renamed, or its masks saved under a folder's names."""
        if self.sources.is_folder:
            return
        ((key, name),) = self.sources.names.items()
        content = fingerprint(self.sources.path)
        sections = self.store.sections.values()
        names = [s.image for s in sections if s.start and s.start.fingerprint == content]
        if sections and not names:
            raise FacepinError(
                f"the masks in {self.store.path} were made for other footage: "
                "name a new file with --masks"
            )
        if names and name not in names:
            self._sections[key] = self.store.sections[names[0]]
        self.section(key)

    def _search(self) -> None:
        waiting = dict.fromkeys(self.sources.names)
        with suppress(StoppedError):
            while waiting:
                self.give_way()
                shown = self._shown
                key = shown if shown in waiting else next(iter(waiting))
                del waiting[key]
                self._search_file(key)
            self.searched.set()

    def _search_file(self, key: str) -> None:
        try:
            if not (section := self.section(key)).finished:
                finish_scan(self.sources.file(key), section, self.store, self.finder, self.give_way)
        except StoppedError:
            raise
        except Exception as error:  # whatever a decoder makes of a bad file costs only that file
            self.errors[key] = str(error) or type(error).__name__
