"""Running a job on Ray Data."""

import logging
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import pyarrow as pa
import ray.data
import ray.exceptions

from facepin.batch.jobs import Job
from facepin.batch.tasks import Outcome, Task
from facepin.errors import FacepinError, ModelError
from facepin.workers import Workers

# A dataset lists its inputs before it starts, so a long stream becomes several, one by one.
_ROUND_TASKS, _ROUND_BYTES = 500_000, 2**28
_SMALLEST_BLOCK, _LARGEST_BLOCK = 32, 512
_GPU_SHARE = 0.25
_OUTCOMES = pa.schema(
    {"name": pa.binary(), "lines": pa.large_binary(), "faces": pa.int64(), "error": pa.binary()}
)


@contextmanager
def self_contained() -> Iterator[None]:
    """Make the Ray nodes that start in this block listen on loopback, and contact nothing else.

    With usage statistics and the dashboard off, Ray still starts an API server, which asks three
    clouds' metadata services where it is. No option stops that, and Ray Data does without it.
    """
    from ray._private import node, ray_constants

    # Without clusters, Ray takes the loopback address instead of finding its route to 8.8.8.8.
    settings = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    settings["ORT_DISABLE_TELEMETRY"] = "1"
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(node.Node, "start_api_server", autospec=True),
    ):
        yield


@contextmanager
def connected(address: str, jobs: int | None) -> Iterator[None]:
    """`local` starts Ray here, on `jobs` cores."""
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    try:
        if address == "local":
            with self_contained():
                memory: dict[str, Any] = {"object_store_memory": 4 * _ROUND_BYTES}
                ray.init("local", num_cpus=jobs, include_dashboard=False, **memory, **quiet)
                yield
        else:
            try:
                if address != "auto":
                    _knock(address)
                ray.init(address, **quiet)
            except (OSError, ValueError, RuntimeError) as error:
                raise FacepinError(f"no Ray cluster answers at {address}: {error}") from error
            yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself goes on trying a wrong address for minutes."""
    place = urlsplit(f"//{address}")
    if "/" in address or not (place.hostname and place.port):
        raise ValueError("give local, auto, or the head node's HOST:PORT")
    socket.create_connection((place.hostname, place.port), timeout=10).close()


def outcomes(job: Job, tasks: Iterable[Task], address: str, jobs: int | None) -> Iterator[Outcome]:
    """In order. Ray redoes the blocks of a lost worker or node, and delivers each once."""
    with connected(address, jobs):
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        on_gpu = job.models.device != "cpu"
        if on_gpu and address == "local" and not ray.cluster_resources().get("GPU"):
            raise ModelError("device 'cuda' is absent: Ray finds no GPU here")
        work = _NodeWork(job, job.models.fingerprint(), Path.cwd())
        tasks = iter(tasks)
        while taken := list(_round(tasks)):
            cores = jobs or int(ray.cluster_resources().get("CPU", 1))
            # Tasks, unlike a pool of actors, move to whichever nodes are left or are added.
            dataset: Any = ray.data.from_arrow(list(_blocks(taken, cores))).map_batches(
                partial(_run_block, work=work),
                batch_size=None,
                batch_format="pyarrow",
                compute=ray.data.TaskPoolStrategy(size=jobs),
                num_gpus=_GPU_SHARE * on_gpu,
            )
            try:
                for table in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
                    for name, lines, faces, error in zip(*table.to_pydict().values(), strict=True):
                        yield Outcome(os.fsdecode(name), lines, faces, error and os.fsdecode(error))
            except ray.exceptions.RayError as error:
                last_line = str(error).strip().splitlines()[-1]
                raise FacepinError(f"Ray stopped the run: {last_line}") from error


def _round(tasks: Iterator[Task]) -> Iterator[Task]:
    size = 0
    for task in islice(tasks, _ROUND_TASKS):
        yield task
        if (size := size + len(task.data or b"")) > _ROUND_BYTES:
            return


def _blocks(tasks: list[Task], cores: int) -> Iterator[Any]:
    """Large ones cost Ray less; they shrink towards the end so that all cores finish together."""
    start = 0
    while left := len(tasks) - start:
        size = min(left, _LARGEST_BLOCK, _SMALLEST_BLOCK + left // (2 * cores))
        names, data = zip(*tasks[start : start + size], strict=True)
        encoded = list(map(os.fsencode, names))  # a file's name need not be UTF-8
        yield pa.table({"name": encoded, "data": pa.array(data, pa.large_binary())})
        start += size


@dataclass(frozen=True)
class _NodeWork:
    job: Job
    fingerprint: dict[str, Any] = field(hash=False)
    folder: Path


def _run_block(block: Any, work: _NodeWork) -> Any:
    names, data = block.to_pydict().values()
    tasks = map(Task, map(os.fsdecode, names), data)
    rows = [
        (os.fsencode(name), lines, faces, error and os.fsencode(error))
        for name, lines, faces, error in _worker(work).map(tasks)
    ]
    return pa.table(list(map(list, zip(*rows, strict=True))), schema=_OUTCOMES)


@lru_cache(maxsize=1)
def _worker(work: _NodeWork) -> Workers[Task, Outcome]:
    """A child does the work, as Ray would retry a file that kills its worker without end."""
    with suppress(OSError):  # URIs and absolute paths need no working folder
        os.chdir(work.folder)
    if work.job.models.fingerprint() != work.fingerprint:
        raise ModelError("a Ray node has other models than this machine: install the same facepin")
    return Workers(work.job, 1, work.job.lost)
