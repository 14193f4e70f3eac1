"""From a model's name or path to the class that runs it."""

import os
import pkgutil
from pathlib import Path
from typing import Any, Literal

from facepin.engine.model_file import ModelFile
from facepin.errors import ModelError, needs_extra

Role = Literal["detector", "landmarker"]
WEIGHTS = Path(__file__).parent.parent / "weights"

# By the "kind" in a file's metadata. Classes are named, so that only those in use are imported.
_RUNNERS: dict[Role, dict[str, str]] = {
    "detector": {
        "cells": "facepin.engine.detection.detector:CellDetector",
        "rowley": "facepin.classic.rowley:RowleyDetector",
    },
    "landmarker": {
        "votes": "facepin.engine.landmarks.landmarker:VoteLandmarker",
        "regressor": "facepin.classic.keypoint_cnns.landmarker:RegressionLandmarker",
        "debevec": "facepin.classic.debevec:DebevecLandmarker",
    },
}


def shipped_names(role: Role) -> list[str]:
    return sorted(path.stem.removeprefix(f"{role}-") for path in WEIGHTS.glob(f"{role}-*.onnx"))


def model_path(role: Role, model: str | os.PathLike[str]) -> Path:
    if model in shipped_names(role):
        return WEIGHTS / f"{role}-{model}.onnx"
    if not Path(model).is_file():
        known = ", ".join(shipped_names(role))
        raise ModelError(f"no {role} {os.fspath(model)!r}: give an .onnx file or one of {known}")
    return Path(model)


def load(role: Role, model: object, threads: int | None, device: str) -> Any:
    """Open a name or a path; an object that does the role's job is passed through."""
    if not isinstance(model, str | os.PathLike):
        if not hasattr(model, "detect" if role == "detector" else "locate"):
            raise ModelError(f"a {role} is a name, a path or a {role.title()}; got {model!r}")
        return model
    file = ModelFile(model_path(role, model), threads, device, one_size=role == "landmarker")
    kind = file.metadata.get("kind")
    if kind not in _RUNNERS[role]:
        raise ModelError(f"{file.path} is not a {role}: its kind is {kind!r}")
    with needs_extra("classic"):
        return pkgutil.resolve_name(_RUNNERS[role][kind])(file)
