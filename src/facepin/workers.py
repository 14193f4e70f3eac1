"""Running a function over a stream in other processes, in order, outliving their deaths.

The standard library's pools hang or give up when a worker is killed, and cannot say by what.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

import cv2

from facepin.cores import opencv_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items travel in chunks: long enough to hide the hand-over, short enough to end together.
_CHUNK_SECONDS, _MAX_CHUNK_SIZE = 0.1, 64
_CHUNKS_AHEAD = 8  # for each worker; finished ones wait in memory for their turn
# The first death only narrows the chunk to one item, and the second may be bad luck.
_DEATHS_TO_BLAME = 3


@dataclass
class _Chunk:
    """Items on their way; each leaves `items` when its result arrives."""

    items: deque[Any]
    results: deque[Any] = field(default_factory=deque)
    error: Exception | None = None
    deaths: int = 0


class Workers(Generic[Item, Result]):
    """Up to `count` processes, started as needed.

    Args:
        work: turns an item into its result.
        count: the most processes.
        lost: gives the result of an item that kills its worker, from the item and the cause.
        fork: without it, which CUDA needs, and on systems other than Linux, `work` is pickled.

    Example:
        >>> with Workers(abs, 2, lambda item, cause: None) as workers:
        ...     list(workers.map([-1, 2, -3]))
        [1, 2, 3]
    """

    def __init__(
        self,
        work: Callable[[Item], Result],
        count: int,
        lost: Callable[[Item, str], Result],
        *,
        fork: bool = True,
    ) -> None:
        self._work, self._count, self._lost = work, count, lost
        method = "fork" if fork and sys.platform == "linux" else "spawn"
        self._context: Any = multiprocessing.get_context(method)
        self._processes: dict[Any, Any] = {}  # by the pipe that leads to each
        self._busy: dict[Any, _Chunk] = {}
        self._chunk_size = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self._processes.values():
            process.terminate()
        for pipe in list(self._processes):
            self._reap(pipe)

    def map(
        self, items: Iterable[Item], is_long: Callable[[Item], bool] = lambda item: False
    ) -> Iterator[Result]:
        """Each item's result, in order. An exception in `work` is raised in its item's place.

        An item that `is_long` ends its chunk, so that no other waits behind it.
        """
        chunks = self._chunks(items, is_long)
        queue: deque[_Chunk] = deque()
        while True:
            while len(self._busy) < self._count and len(queue) < _CHUNKS_AHEAD * self._count:
                chunk = next(chunks, None)
                if chunk is None:
                    break
                queue.append(chunk)
                self._send(chunk)
            if not queue:
                return
            if not queue[0].items:
                chunk = queue.popleft()
                yield from chunk.results
                if chunk.error:
                    raise chunk.error
            next_is_unfinished = bool(queue and queue[0].items)
            for pipe in wait(list(self._busy), timeout=None if next_is_unfinished else 0):
                self._receive(pipe)

    def _chunks(self, items: Iterable[Item], is_long: Callable[[Item], bool]) -> Iterator[_Chunk]:
        gathered: deque[Item] = deque()
        for item in items:
            gathered.append(item)
            if len(gathered) >= self._chunk_size or is_long(item):
                yield _Chunk(gathered)
                gathered = deque()
        if gathered:
            yield _Chunk(gathered)

    def _send(self, chunk: _Chunk) -> None:
        idle = [pipe for pipe in self._processes if pipe not in self._busy]
        pipe = idle[0] if idle else self._start()
        self._busy[pipe] = chunk
        with suppress(OSError):  # a dead worker shows when its answer is read
            pipe.send([chunk.items[0]] if chunk.deaths else chunk.items)

    def _receive(self, pipe: Any) -> None:
        chunk = self._busy.pop(pipe)
        try:
            results, chunk.error, seconds = pipe.recv()
        except (EOFError, OSError):
            cause = self._reap(pipe)
            chunk.deaths += 1
            blamed = chunk.deaths == _DEATHS_TO_BLAME
            results = [self._lost(chunk.items[0], cause)] if blamed else []
        else:
            fitting = int(_CHUNK_SECONDS * len(results) / max(seconds, 1e-6))
            self._chunk_size = max(1, min(fitting, 2 * self._chunk_size, _MAX_CHUNK_SIZE))
        for result in results:
            chunk.items.popleft()
            chunk.results.append(result)
            chunk.deaths = 0
        if chunk.error:
            chunk.items.clear()
        elif chunk.items:
            self._send(chunk)

    def _start(self) -> Any:
        ours, theirs = self._context.Pipe()
        process = self._context.Process(target=_serve, args=(self._work, theirs), daemon=True)
        with _ready_to_fork():
            process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _reap(self, pipe: Any) -> str:
        """Wait for a worker that is ending, and say how it ended."""
        process = self._processes.pop(pipe)
        process.join(2)
        process.kill()
        process.join()
        pipe.close()
        code = process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return f"it ended the worker process ({how})"


@contextmanager
def _ready_to_fork() -> Iterator[None]:
    with ExitStack() as stack:
        # OpenCV's threads must end before a fork: a child that ends them can wait for ever.
        stack.enter_context(opencv_threads(1))
        if hasattr(signal, "pthread_sigmask"):  # Ctrl-C must not reach a child that is starting
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _serve(work: Callable[[Any], Any], pipe: Connection) -> None:
    gc.freeze()  # freeing the parent's garbage, such as a decoder, may wait for its lost threads
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the parent ends us
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinding removes half-written files
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    with suppress(EOFError, ConnectionError):
        while True:
            items = pipe.recv()
            results, error, started = [], None, time.perf_counter()
            try:
                for item in items:
                    results.append(work(item))
            except Exception as raised:
                error = raised
            pipe.send((results, error, time.perf_counter() - started))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
