"""The `facepin` command. Its modules import what is heavy only inside the command that runs."""

import atexit
import gc
import importlib
import os
import signal
import sys
from types import FrameType

from facepin.errors import FacepinError

_INTERRUPTED = 130
# Setting up the other commands too would add 4% to a run over one photo.
_QUICK_COMMANDS = ("find", "measure", "align", "anonymize")


def main() -> None:
    """Run the command that `sys.argv` names. It always ends in `SystemExit`."""
    # Starting BLAS threads, and searching the libraries for garbage, each outlast a small job.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    command = sys.argv[1] if len(sys.argv) > 1 else None
    module = command if command in _QUICK_COMMANDS else "commands"
    app = importlib.import_module(f"facepin.cli.{module}").app
    gc.freeze()
    gc.enable()
    try:
        app()
    except (FacepinError, OSError) as error:
        sys.exit(f"facepin: {error}")


def script() -> None:
    """`main` as a whole process, which no signal or closed stream ends in a traceback."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell sets it for a background job
            signal.signal(number, _interrupt)
    if hasattr(os, "register_at_fork"):  # a worker is ended by SIGTERM, and has nothing to report
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    _reopen_closed_streams()
    succeeded = False

    @atexit.register  # first, so that it runs after every library's own
    def leave() -> None:
        if succeeded:
            os._exit(0)  # taking the libraries apart would add 5% to a run over one photo

    try:
        main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except SystemExit as end:
        _flush_output(quietly=bool(end.code))
        succeeded = not end.code
        raise


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise `KeyboardInterrupt`, but leave at once if a library is loading.

    A compiled one would turn the exception into an `ImportError`, swallow it or crash.
    """
    while frame is not None:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(_INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def _reopen_closed_streams() -> None:
    """Otherwise an output file would get a closed stream's number, and what libraries print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout = sys.stdout or os.fdopen(1, "w", errors="replace")
    sys.stderr = sys.stderr or os.fdopen(2, "w", errors="replace")


def _flush_output(quietly: bool) -> None:
    """If that fails, say so once, where Python would go on failing as it exits."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1 if quietly and isinstance(error, BrokenPipeError) else f"facepin: {error}")
