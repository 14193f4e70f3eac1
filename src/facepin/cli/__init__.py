"""The `facepin` command. Its modules import what is heavy only inside the command that runs."""

import sys

from facepin.cli import find, keypoints, labels, outputs, rowley, tune  # noqa: F401
from facepin.cli.apps import app
from facepin.errors import FacepinError


def main() -> None:
    try:
        app()
    except (FacepinError, OSError) as error:
        sys.exit(f"facepin: {error}")
