"""The files under review, and where their masks and copies go."""

from pathlib import Path

from facepin.batch.destination import Destination, refuse_nonlocal
from facepin.batch.inputs import Inputs
from facepin.batch.tasks import MEDIA_SUFFIXES, Task
from facepin.errors import FacepinError
from facepin.files import refuse_overwrite
from facepin.media import images, video
from facepin.pages.endpoints import NotFoundError
from facepin.pages.folder import PhotoFolder

_LONE_KEY = "0"
_RESULT_MARK = "-anonymized"


class Sources:
    """One photo or video, or a folder of them. The page knows each by a key.

    Raises:
        FacepinError: there is nothing to review, or an output would replace something else.
    """

    def __init__(
        self, path: Path, output: Path | None, masks: Path | None, follow_links: bool
    ) -> None:
        self.path = path
        self._folder: PhotoFolder | None = None
        self._destination: Destination | None = None
        if path.is_dir():
            self.output = output or Path(f"{path.resolve()}{_RESULT_MARK}")
            self.masks = masks or path / "masks.jsonl"
            if self.output.resolve().is_relative_to(path.resolve()):
                raise FacepinError(f"{self.output} lies among the originals: choose another output")
            inputs = Inputs(path, MEDIA_SUFFIXES, self.output)
            self._destination = Destination.checked(self.output, inputs, replace=True)
            self._folder = PhotoFolder(path, follow_links, MEDIA_SUFFIXES, self.output)
            self.names = {key: photo.name for key, photo in self._folder.photos.items()}
        elif path.is_file():
            self.output = _lone_output(path, output)
            self.masks = masks or Path(f"{path}.masks.jsonl")
            self.names = {_LONE_KEY: path.name}
        else:
            raise FacepinError(f"{path}: there is no such file or folder")
        if self.masks.is_dir() or self.masks.suffix.lower() in MEDIA_SUFFIXES:
            raise FacepinError(f"{self.masks}: --masks names a text file, such as masks.jsonl")

    @property
    def is_folder(self) -> bool:
        return self._folder is not None

    @property
    def links_left_out(self) -> int:
        return self._folder.links_left_out if self._folder else 0

    def file(self, key: str) -> Path:
        if key not in self.names:
            raise NotFoundError("this file is not under review: load the page again")
        return self._folder.readable_path(key) if self._folder else self.path

    def copy(self, key: str) -> Path:
        """Where the file is rendered to."""
        if self._destination is None:
            return self.output
        return self._destination.copy_of(Task(str(self.path / self.names[key])), ".png")


def _lone_output(path: Path, output: Path | None) -> Path:
    is_video = video.is_video(path)
    written, usual = (video.WRITTEN_SUFFIXES, ".mp4") if is_video else (images.SUFFIXES, ".png")
    name = f"{path.stem}{_RESULT_MARK}{path.suffix if path.suffix.lower() in written else usual}"
    if output is None or output.is_dir():
        output = (output or path.parent) / name
    refuse_nonlocal(output)
    refuse_overwrite(output, [path])
    if output.suffix.lower() not in written:
        raise FacepinError(f"{output}: end the name in a format that is written, such as {usual}")
    return output
