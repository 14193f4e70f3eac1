"""Rendering the reviewed files in the background."""

from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread

from facepin.drafts import scratch_folder
from facepin.edit.anonymize_files import anonymize_file
from facepin.edit.masks.file import MasksFile
from facepin.errors import BrokenVideoError, FacepinError
from facepin.pages.endpoints import Body, ConflictError
from facepin.pages.review.session import Session, StoppedError

_POLL_SECONDS = 0.1


class Renderer:
    """Renders from a copy of the masks file, as `anonymize --masks` would, once all is searched."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, Lock()
        self._thread: Thread | None = None
        self._state = "idle"
        self._done = self._total = 0
        self._problems: list[str] = []
        self._revision: int | None = None
        self._may_replace = self._is_cancelled = False

    @property
    def is_current(self) -> bool:
        """Whether the output has every edit."""
        return self._state == "finished" and self._revision == self._session.store.revision

    def status(self) -> Body:
        state = "outdated" if self._state == "finished" and not self.is_current else self._state
        return {
            "state": state,
            "done": self._done,
            "total": self._total,
            "problems": self._problems,
        }

    def start(self, replace: bool) -> None:
        """Raises a `ConflictError` if that needs leave to `replace` what was there before."""
        with self._lock:
            if self._thread and self._thread.is_alive():
                return
            sources = self._session.sources
            self._may_replace |= replace
            if not self._may_replace and any(sources.copy(key).exists() for key in sources.names):
                raise ConflictError(f"{sources.output} exists")
            self._may_replace, self._is_cancelled = True, False
            self._state, self._done, self._total, self._problems = "waiting", 0, 0, []
            self._thread = Thread(target=self._run, daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Stop, and wait for that. The file under way does not appear. It may be started again."""
        self._is_cancelled = True
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        state = "failed"
        try:
            while not self._session.searched.wait(_POLL_SECONDS):
                self._go_on()
            with scratch_folder() as folder:
                self._revision = self._session.store.copy_to(folder / "masks.jsonl")
                written = self._render_all(MasksFile(folder / "masks.jsonl"))
            state = "finished" if written else "failed"
        except StoppedError:
            state = "idle"
        except (FacepinError, OSError) as error:
            self._problems.append(str(error))
        finally:
            self._state = state

    def _render_all(self, masks: MasksFile) -> int:
        session, written = self._session, 0
        lengths = {key: len(section.offsets) for key, section in session.begun_sections().items()}
        self._state, self._total = "rendering", sum(lengths.values())
        for key in session.sources.names:
            self._go_on()
            end, target = self._done + lengths.get(key, 0), session.sources.copy(key)
            try:
                self._render(key, target, masks)
                written += 1
            except (FacepinError, OSError) as error:
                text = str(error).replace(str(masks.path), str(session.store.path))
                self._problems.append(f"Not rendered: {text}")
                if session.sources.is_folder:  # an older copy would pass for a mended one
                    with suppress(OSError):
                        target.unlink()
            self._done = end
        return written

    def _render(self, key: str, target: Path, masks: MasksFile) -> None:
        session = self._session
        if key in session.errors:
            raise FacepinError(session.errors[key])
        source, method, shape = session.sources.file(key), session.method, session.shape
        try:
            anonymize_file(
                source, target, method=method, on_frame=self._count_frame, shape=shape, masks=masks
            )
        except BrokenVideoError as error:
            self._problems.append(f"Only partly rendered: {error}")

    def _count_frame(self) -> None:
        self._done += 1
        self._go_on()

    def _go_on(self) -> None:
        self._session.give_way()
        if self._is_cancelled:
            raise StoppedError
