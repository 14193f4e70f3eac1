"""What is done to one input: the same code in this process, in a worker and on Ray."""

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facepin.batch.destination import Destination, claimed
from facepin.batch.formats import Format
from facepin.batch.models import Models
from facepin.batch.tasks import Outcome, Record, Task, is_uri
from facepin.edit.align import crop_transforms, cut_crops
from facepin.edit.draw import draw
from facepin.engine.finder import Finder
from facepin.errors import FacepinError, ModelError, needs_extra
from facepin.faces import Faces
from facepin.geometry import similarity_matrix
from facepin.media import images, video
from facepin.media.picture import Picture

MEDIA_SUFFIXES = images.SUFFIXES | video.SUFFIXES
_CROP_SUFFIXES = frozenset({".jpg", ".jpeg", ".png"})
# These are no input's fault. They end the run, so that resuming it tries the input again.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@dataclass(frozen=True)
class Job(ABC):
    models: Models
    format: Format
    on_frame: Callable[[], None] | None = field(default=None, kw_only=True)

    @abstractmethod
    def records(self, task: Task, finder: Finder) -> Iterator[Record]:
        """Do the work, and yield the input's records without their name."""

    def __call__(self, task: Task, spool: Path | None = None) -> Outcome:
        """A video's lines wait in the folder `spool`, if given."""
        if spool and is_video(task):
            path = spool / os.urandom(8).hex()
            with path.open("wb") as file:
                return self.stream(task, file.write)._replace(lines=path)
        lines: list[bytes] = []
        return self.stream(task, lines.append)._replace(lines=b"".join(lines))

    def stream(self, task: Task, write: Callable[[bytes], object]) -> Outcome:
        """Pass each record to `write` as it comes; the outcome holds none."""
        faces, error = 0, None
        for record in self._guarded(task, self.models.finder()):
            write(self.format.encode({"image": task.name, **record}))
            faces += record.get("count", len(record["faces"]))
            error = record.get("error")
        return Outcome(task.name, b"", faces, error)

    def lost(self, task: Task, cause: str) -> Outcome:
        record = {"image": task.name, "error": cause, "faces": []}
        return Outcome(task.name, self.format.encode(record), 0, cause)

    def _guarded(self, task: Task, finder: Finder) -> Iterator[Record]:
        try:
            yield from self.records(task, finder)
        except ModelError:
            raise
        except Exception as error:  # whatever a decoder makes of a bad file costs only that file
            cause: BaseException | None = error
            while cause:
                if getattr(cause, "errno", None) in _DISK_FAULTS:
                    raise FacepinError(str(error)) from error
                cause = cause.__cause__
            text = str(error).removeprefix(f"{task.name}: ").removeprefix("image bytes: ")
            if not isinstance(error, FacepinError | OSError):
                text = f"{type(error).__name__}: {text}".removesuffix(": ")
            yield {"error": text, "faces": []}


@dataclass(frozen=True)
class Find(Job):
    drawings: Destination | None = None

    def records(self, task: Task, finder: Finder) -> Iterator[Record]:
        if is_video(task):
            yield from self._frames(task, finder)
            return
        picture = finder.load(encoded(task))
        faces = finder.find(picture)
        if self.drawings:
            target = self.drawings.target(task.name, images.SUFFIXES, ".jpg")
            with claimed(target, task.name, self.drawings.replace) as path:
                images.save(path, draw(picture, faces))
        yield describe(picture, faces)

    def _frames(self, task: Task, finder: Finder) -> Iterator[Record]:
        from facepin.edit.clips import track_video

        with ExitStack() as stack:
            source, path = stack.enter_context(_as_file(task)), None
            if self.drawings:
                target = self.drawings.target(task.name, video.WRITTEN_SUFFIXES, ".mp4")
                path = stack.enter_context(claimed(target, task.name, self.drawings.replace))
            for frame in track_video(source, finder, draw_to=path):
                when = {"frame": frame.frame, "time": round(frame.time, 6)}
                yield when | describe(frame, frame.faces)
                if self.on_frame:
                    self.on_frame()


@dataclass(frozen=True)
class Align(Job):
    crops: Destination
    template: Any
    size: int
    margin: float

    def records(self, task: Task, finder: Finder) -> Iterator[Record]:
        picture = finder.load(encoded(task))
        faces = finder.find(picture)
        record = describe(picture, faces)
        transforms = crop_transforms(faces, self.template, self.size, self.margin)
        crops = cut_crops(picture, transforms, self.size)
        name = self.crops.target(task.name, _CROP_SUFFIXES, ".png")
        folder = name.parent.relative_to(self.crops.folder)
        for i, (face, crop) in enumerate(zip(record["faces"], crops, strict=True)):
            target = name.with_stem(f"{name.stem}_{i}")
            with claimed(target, task.name, self.crops.replace) as path:
                images.save(path, crop)
            face["crop"] = (folder / target.name).as_posix()
            matrix = similarity_matrix(complex(transforms.axes[i]), complex(transforms.centres[i]))
            face["to_image"] = matrix.round(6).tolist()
        yield record


@dataclass(frozen=True)
class Anonymize(Job):
    output: Destination | Path
    """A folder, or the file for a lone input."""
    method: Any
    keep_ids: tuple[int, ...]
    replace: bool

    def records(self, task: Task, finder: Finder) -> Iterator[Record]:
        from facepin.edit.anonymize_files import anonymize_file

        target = self.output
        if isinstance(target, Destination):
            kinds = (
                (video.WRITTEN_SUFFIXES, ".mp4") if is_video(task) else (images.SUFFIXES, ".png")
            )
            target = target.target(task.name, *kinds)
        with _as_file(task) as source, claimed(target, task.name, self.replace) as path:
            ids = Models(device=self.models.device, threads=self.models.threads)
            id_finder = ids.finder() if self.keep_ids else None
            count = anonymize_file(
                source, path, finder, self.method, self.keep_ids, id_finder, self.on_frame
            )
        yield {"count": count, "faces": []}


def describe(picture: Picture | Any, faces: Faces) -> Record:
    return {"width": picture.width, "height": picture.height, "faces": faces.to_records()}


def is_video(task: Task) -> bool:
    local = task.data is None and not is_uri(task.name)
    return video.is_video(task.name) if local else named_like_video(task)


def named_like_video(task: Task) -> bool:
    name = task.name.partition("?")[0] if is_uri(task.name) else task.name
    return name[name.rfind(".") :].lower() in video.SUFFIXES


def encoded(task: Task) -> str | bytes:
    """What `images.load` takes."""
    if task.data is None and is_uri(task.name):
        with needs_extra("parquet"):
            from facepin.batch import remote

        return remote.read(task.name)
    return task.name if task.data is None else task.data


@contextmanager
def _as_file(task: Task) -> Iterator[str]:
    import tempfile

    content = encoded(task)
    if isinstance(content, str):
        yield content
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(task.name.partition("?")[0]).name or "input")
        path.write_bytes(content)
        del content
        yield str(path)
