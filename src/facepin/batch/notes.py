"""The note that a run leaves with its results, so that another can go on with them."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Any, Self

from facepin.errors import FacepinError

NOTE_FORMAT = 2
_ADVICE = "choose another output, or start again with --overwrite instead of --resume"


@dataclass
class Note:
    """Format 1 has only `settings` and `video`, and its results are as the defaults here say."""

    settings: dict[str, Any]
    """All that decides the results, as JSON."""
    fields: tuple[str, ...] = ()
    """The extra fields of each face, as in `tables`."""
    folder: str | None = None
    """Where relative names start, as seen from the results' own folder."""
    unchanged_until: int | None = None
    """An input whose version was not kept has changed if it is newer than this, in nanoseconds."""
    video: tuple[int, int] | None = None
    """The bytes at which the last video's lines start and end, as they do not show that."""
    replaces: bool = False
    """These lines are to replace the Parquet file beside them, not to extend it."""

    def to_json(self) -> str:
        """Without the entries that say nothing."""
        entries = {name: value for name, value in asdict(self).items() if value}
        return json.dumps({"format": NOTE_FORMAT, **entries})

    @classmethod
    def from_json(cls, text: bytes | None, results: object) -> Self:
        """Raises a `FacepinError` about `results` if `text` is missing, damaged or too new."""
        try:
            entries = json.loads(text or b"")
            if entries.pop("format") > NOTE_FORMAT:
                raise FacepinError(f"{results} was made by a later release: upgrade facepin")
            note = cls(**entries)
            note.settings, note.fields = dict(note.settings), tuple(note.fields)
            if "drawings" in note.settings:  # format 1 left ".." in it
                note.settings["drawings"] = os.path.normpath(note.settings["drawings"])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise FacepinError(f"nothing says which settings made {results}: {_ADVICE}") from None
        return note

    def require_settings(self, settings: dict[str, Any], results: object) -> None:
        """Raise a `FacepinError` that names each of `settings` that differs from the note's."""
        changes = [
            f"{name} {self.settings.get(name)} (now {settings.get(name)})"
            for name in self.settings | settings
            if self.settings.get(name) != settings.get(name)
        ]
        if changes:
            raise FacepinError(f"{results} was made with {', '.join(changes)}: {_ADVICE}")


@dataclass(frozen=True)
class Policy:
    """What to do about earlier results."""

    resume: bool = False
    overwrite: bool = False

    def continues(self, results: object, exist: bool) -> bool:
        """Whether to build on earlier results; a `FacepinError` if they would be lost unasked."""
        if exist and not (self.resume or self.overwrite):
            raise FacepinError(
                f"{results} already holds results: add --resume to go on with them, "
                "or --overwrite to start again"
            )
        return exist and self.resume
