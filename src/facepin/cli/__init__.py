"""The `facepin` command. Its modules import what is heavy only inside the command that runs."""

import gc
import os
import sys

from facepin.errors import FacepinError


def main() -> None:
    # Starting BLAS threads, and searching the libraries for garbage, each outlast a small job.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    from facepin.cli.commands import app

    gc.freeze()
    gc.enable()
    try:
        app()
    except (FacepinError, OSError) as error:
        sys.exit(f"facepin: {error}")
    finally:
        gc.freeze()
