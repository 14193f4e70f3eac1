"""From a model's name to its file."""

import os
from pathlib import Path
from typing import Literal

from facepin.errors import ModelError

Role = Literal["detector", "landmarker"]
WEIGHTS = Path(__file__).parent.parent / "weights"


def shipped_names(role: Role) -> list[str]:
    """The names of the models that come with facepin, in alphabetical order."""
    return sorted(path.stem.removeprefix(f"{role}-") for path in WEIGHTS.glob(f"{role}-*.onnx"))


def model_path(role: Role, model: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or `model` itself if it is a file.

    Raises:
        ModelError: it is neither.
    """
    if model in shipped_names(role):
        return WEIGHTS / f"{role}-{model}.onnx"
    if not Path(model).is_file():
        known = ", ".join(shipped_names(role))
        raise ModelError(f"no {role} {os.fspath(model)!r}: give an .onnx file or one of {known}")
    return Path(model)
