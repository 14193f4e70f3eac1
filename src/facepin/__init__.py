"""Faces and their landmarks, in photos and video, on an ordinary CPU."""

import importlib
import os
from typing import TYPE_CHECKING

from facepin.lazy import import_name

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "Face": "faces",
    "FaceFilter": "measuring.filters",
    "FacepinError": "errors",
    "Faces": "faces",
    "Finder": "engine.finder",
    "Scheme": "schemes",
    "Tracker": "tracking.tracker",
    "align": "edit.align",
    "anonymize": "edit.anonymize",
    "crop_transforms": "edit.align",
    "draw": "edit.draw",
    "find": "engine.finder",
    "measure": "batch.measurements",
    "track_video": "edit.clips",
}

if TYPE_CHECKING:
    from facepin.batch.measurements import measure as measure
    from facepin.edit.align import align as align
    from facepin.edit.align import crop_transforms as crop_transforms
    from facepin.edit.anonymize import anonymize as anonymize
    from facepin.edit.clips import track_video as track_video
    from facepin.edit.draw import draw as draw
    from facepin.engine.finder import Finder as Finder
    from facepin.engine.finder import find as find
    from facepin.errors import FacepinError as FacepinError
    from facepin.faces import Face as Face
    from facepin.faces import Faces as Faces
    from facepin.measuring.filters import FaceFilter as FaceFilter
    from facepin.schemes import Scheme as Scheme
    from facepin.tracking.tracker import Tracker as Tracker

    __version__: str
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("facepin")
        return import_name(__name__, _MODULES, name)

    def __dir__() -> list[str]:
        return __all__
