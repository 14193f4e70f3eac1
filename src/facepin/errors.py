"""The errors that bad input causes."""

from collections.abc import Iterator
from contextlib import contextmanager


class FacepinError(Exception):
    """Base of every error that bad input causes."""


class ImageError(FacepinError):
    """A picture or video cannot be read or written."""


class ModelError(FacepinError):
    """A model cannot be found, loaded or run on the device asked for."""


class LabelError(FacepinError):
    """Labels or a landmark scheme are faulty."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the line that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FacepinError(
            f"{error.name} is not installed. In facepin's folder, run: pip install '.[{extra}]'"
        ) from error
