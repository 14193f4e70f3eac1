"""From a path to labels, whatever their format."""

from pathlib import Path

from facepin.datasets.formats import locate
from facepin.datasets.labels import Labels
from facepin.datasets.naming import in_scheme, scheme_file, stored_scheme
from facepin.datasets.places import Source
from facepin.errors import LabelError
from facepin.files import StrPath
from facepin.schemes import Scheme


def read(path: StrPath, scheme: Scheme | None = None, pictures: StrPath | None = None) -> Labels:
    """Read labels in any known format. What has to be passed over is logged as a warning.

    Args:
        path: a labels file, or a folder that holds labels.
        scheme: by default the one stored with the labels, else the shipped one with that number
            of points, else one that only numbers them.
        pictures: the folder from which the pictures' names start, if it cannot be found.

    Returns:
        The pictures, with paths from the working folder, and their faces.

    Raises:
        LabelError: the labels are missing, faulty or of another scheme. It names the file and line.

    Example:
        ```python
        labels = datasets.read("annotations.xml", pictures="photos/")
        points = labels.images[0].faces[0].landmarks
        ```
    """
    path, format = locate(path)
    root = None if pictures is None else Path(pictures)
    if root and not root.is_dir():
        raise LabelError(f"{root} is not a folder")
    stored = stored_scheme(path)
    labels: Labels = format.module.read(Source(path, stored or scheme, root))
    # Formats share a scheme file, so one that does not fit may have been left by another file.
    stored_is_stale = scheme and stored and len(scheme) == len(labels.scheme) != len(stored)
    if stored and not stored_is_stale:
        labels = in_scheme(labels, stored, path, f" in {scheme_file(path)}")
    return in_scheme(labels, scheme or stored, path)
