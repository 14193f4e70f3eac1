"""From a model's file to an object that runs it.

The `kind` in the file's metadata picks the class. Kinds that the engine does not define, such as
the papers', are registered as entry points in the groups `facepin.detectors` and
`facepin.landmarkers`. Each names a class that takes a `ModelFile`.
"""

import os
from collections.abc import Callable
from typing import Any

from facepin.engine.catalogue import Role, model_path
from facepin.engine.detection.detector import CellDetector
from facepin.engine.landmarks.landmarker import VoteLandmarker
from facepin.engine.model_file import ModelFile
from facepin.errors import ModelError, needs_extra

_BUILT_IN: dict[Role, dict[str, Callable[[ModelFile], Any]]] = {
    "detector": {"cells": CellDetector},
    "landmarker": {"votes": VoteLandmarker},
}


def load_model(role: Role, model: object, threads: int | None, device: str) -> Any:
    """Open a shipped name or a path; an object that does the role's job is passed through.

    Raises:
        ModelError: the model is absent, damaged or of another role.
    """
    if not isinstance(model, str | os.PathLike):
        if not hasattr(model, "detect" if role == "detector" else "locate"):
            raise ModelError(f"a {role} is a name, a path or a {role.title()}; got {model!r}")
        return model
    file = ModelFile(model_path(role, model), threads, device, one_size=role == "landmarker")
    kind = str(file.metadata.get("kind"))
    if kind in _BUILT_IN[role]:
        return _BUILT_IN[role][kind](file)

    from importlib.metadata import entry_points  # slow to import, and the defaults need none

    registered = entry_points(group=f"facepin.{role}s")
    if kind not in registered.names:
        raise ModelError(f"{file.path} is not a {role}: its kind is {kind!r}")
    with needs_extra("classic"):
        return registered[kind].load()(file)
