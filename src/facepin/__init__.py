"""Faces and their landmarks, in photos and video, on an ordinary CPU."""

from facepin.edit.draw import draw
from facepin.engine.finder import Finder, find
from facepin.errors import FacepinError
from facepin.faces import Face, Faces
from facepin.schemes import Scheme

__all__ = ["Face", "FacepinError", "Faces", "Finder", "Scheme", "draw", "find"]
