"""The errors that bad input causes."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real


class FacepinError(Exception):
    """Base of every error that bad input causes."""


class ImageError(FacepinError):
    """A picture or video cannot be read or written."""


class BrokenVideoError(ImageError):
    """Only part of a video could be read. That part's results have been given, or written."""


class ModelError(FacepinError):
    """A model cannot be found, loaded or run on the device asked for."""


class LabelError(FacepinError):
    """Labels or a landmark scheme are faulty."""


def require_number(name: str, value: object, low: float, high: float) -> float:
    """`value`, or a `FacepinError` about the setting `name` unless it is from `low` to `high`."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise FacepinError(f"{name} must be from {low:g} to {high:g}; got {value!r}")
    return float(value)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into a `FacepinError` with the command that installs this extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        wanted = _requirements(extra) or [str(error.name)]
        packages = " ".join(f'"{package}"' for package in wanted)
        raise FacepinError(f"{error.name} is not installed. Run: pip install {packages}") from error


def _requirements(extra: str) -> list[str]:
    """Named one by one, they install from any folder, however facepin itself was installed."""
    from importlib import metadata

    try:
        lines = metadata.requires("facepin") or []
    except metadata.PackageNotFoundError:  # run from a source tree
        return []
    return [line.partition(";")[0] for line in lines if line.endswith(f"extra == '{extra}'")]
