"""What travels between a run and its workers."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facepin.batch.names import is_uri, without_query
from facepin.errors import needs_extra
from facepin.faces import Faces
from facepin.geometry import Floats
from facepin.media import images, video

if TYPE_CHECKING:
    from facepin.measuring.people import Person

MEDIA_SUFFIXES = images.SUFFIXES | video.SUFFIXES


class Version(NamedTuple):
    """What tells that an input has changed."""

    size: int
    modified_ns: int = 0
    checksum: int = 0
    """Only of a table's bytes, which have no time."""


class Task(NamedTuple):
    """One input."""

    name: str
    """A path, a URI, or the name in a table."""
    data: bytes | None = None
    """The encoded image, if a table held it."""
    listed_version: Version | None = None
    """If listing a bucket gave it, which saves a request."""
    alias: str | None = None
    """Its name in the results, if that differs because they were begun from another folder."""

    @property
    def stored_name(self) -> str:
        """As the results give it."""
        return self.alias or self.name

    @property
    def is_remote(self) -> bool:
        """Whether it is read through PyArrow's file systems."""
        return self.data is None and is_uri(self.name)

    def named_like_video(self) -> bool:
        """Judged without reading it."""
        name = without_query(self.name)
        return name[name.rfind(".") :].lower() in video.SUFFIXES

    def is_video(self) -> bool:
        """Judged by its content if it is a local file."""
        local = self.data is None and not self.is_remote
        return video.is_video(self.name) if local else self.named_like_video()

    def source(self) -> str | bytes:
        """Its local path, or else its content."""
        if self.is_remote:
            with needs_extra("parquet"):
                from facepin.batch import remote

            return remote.read(self.name)
        return self.name if self.data is None else self.data

    def version(self) -> Version | None:
        """None if the input is missing or out of reach."""
        if self.data is not None:
            return Version(len(self.data), checksum=zlib.crc32(self.data))
        if self.is_remote:
            with needs_extra("parquet"):
                from facepin.batch import remote

            return self.listed_version or remote.version(self.name)
        try:
            status = os.stat(self.name)  # noqa: PTH116 (Path would take "" for ".")
        except (OSError, ValueError):
            return None
        return Version(status.st_size, status.st_mtime_ns)


class Record(NamedTuple):
    """The result for one picture or frame, or the error that ended an input."""

    faces: Faces = Faces.empty()
    width: int | None = None
    height: int | None = None
    frame: int | None = None
    time: float | None = None
    error: str | None = None
    face_extras: Sequence[dict[str, Any]] = ()
    """For each face, what the job adds to it."""
    pose: Floats | None = None
    """`faces.pose`, if that is known already."""
    measures: NDArray[np.float64] | None = None
    """The faces' rows in the table of `measure`."""


class Outcome(NamedTuple):
    """What became of one input."""

    task: Task
    """Without its data."""
    lines: bytes | Path
    """Its records, already encoded. A video's wait in a file, so that memory stays flat."""
    version: Version | None = None
    """As it was just before it was read."""
    faces: int = 0
    outputs: int = 0
    """How many pictures or videos were written for it."""
    error: str | None = None
    retry: bool = False
    """It failed for a reason that may pass, such as a permission or a lost connection."""
    people: Sequence["Person"] = ()
    """Those of a video that was measured."""
