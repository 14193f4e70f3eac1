"""A finder's settings, small enough to send to any worker."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from facepin.engine.catalogue import Role, model_path
from facepin.engine.finder import Finder, shared_finder
from facepin.engine.protocols import Detector, Landmarker
from facepin.faces import Faces
from facepin.files import StrPath
from facepin.geometry import Similarity
from facepin.media.picture import Picture

_ROLES: tuple[Role, ...] = ("detector", "landmarker")
_BLANK_SIDE = 32


@dataclass(frozen=True)
class Models:
    """The arguments of `Finder`."""

    detector: StrPath | Detector = "fast"
    landmarker: StrPath | Landmarker | None = "fast"
    min_face: float = 20
    threshold: float = 0.5
    device: str = "cpu"
    threads: int | None = 1

    def __getstate__(self) -> dict[str, Any]:
        return self.arguments  # another machine loads its own copy of the models

    @property
    def arguments(self) -> dict[str, Any]:
        """By name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def finder(self) -> Finder:
        """Loaded once in each process."""
        return Finder(**self.arguments)

    @property
    def lasting_finder(self) -> Finder:
        """As `finder`, but the process keeps it for the next `Models` with these arguments."""
        if all(isinstance(argument, Hashable) for argument in self.arguments.values()):
            return shared_finder(**self.arguments)
        return self.finder

    @cached_property
    def cpu_finder(self) -> Finder:
        """For asking about the models on a machine that need not have their device."""
        return self.finder if self.device == "cpu" else replace(self, device="cpu").finder

    def files(self) -> dict[Role, Path]:
        """Those of the two models that are files."""
        return {
            role: model_path(role, model)
            for role in _ROLES
            if isinstance(model := getattr(self, role), str | os.PathLike) and model != "none"
        }

    def fingerprint(self) -> dict[str, Any]:
        """What decides the results. A model file is known by its content, an object by its type."""
        import hashlib

        settings = self.arguments
        del settings["threads"]
        settings |= {"min_face": float(self.min_face), "threshold": float(self.threshold)}
        files = self.files()
        for role in _ROLES:
            if role in files:
                checksum = hashlib.sha256(files[role].read_bytes()).hexdigest()
                settings[role] = f"sha256:{checksum[:16]}"
            elif settings[role] not in (None, "none"):
                settings[role] = type(settings[role]).__name__
        return settings


def no_faces(finder: Finder) -> Faces:
    """An empty result with the scheme and the optional outputs that `finder` gives a face."""
    blank = Picture(np.zeros((_BLANK_SIDE, _BLANK_SIDE, 3), np.uint8))
    if finder.landmarker is None:
        return finder.find(blank)[:0]
    frame = Similarity.from_boxes(np.array([[0, 0, _BLANK_SIDE, _BLANK_SIDE]], np.float32))
    located = finder.landmarker.locate(blank, frame)
    return Faces.empty(finder.landmarker.scheme, located.optional_outputs)
