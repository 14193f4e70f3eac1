"""Faces and their landmarks, in photos and video, on an ordinary CPU."""

from facepin.edit.align import align, crop_transforms
from facepin.edit.anonymize import anonymize
from facepin.edit.draw import draw
from facepin.engine.finder import Finder, find
from facepin.engine.tracker import Tracker
from facepin.errors import FacepinError
from facepin.faces import Face, Faces
from facepin.schemes import Scheme

__all__ = [
    "Face",
    "FacepinError",
    "Faces",
    "Finder",
    "Scheme",
    "Tracker",
    "align",
    "anonymize",
    "crop_transforms",
    "draw",
    "find",
]
