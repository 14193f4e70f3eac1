"""Running a job on Ray Data."""

import logging
import os
import pickle
import socket
import uuid
from collections.abc import Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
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

from facepin.batch.jobs import Work
from facepin.batch.tasks import Outcome, Task
from facepin.errors import FacepinError, ModelError
from facepin.workers import Workers

# A dataset lists its inputs before it starts, so a long stream becomes several, one by one.
_ROUND_TASKS, _ROUND_BYTES = 500_000, 2**28
_SMALLEST_BLOCK, _LARGEST_BLOCK = 32, 512
_GPU_SHARE = 0.25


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
    """Join the cluster at `address`; "local" starts one here, on `jobs` cores.

    A program that has joined one already stays in it, whatever the address.
    """
    if ray.is_initialized():
        yield
        return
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


def outcomes(
    work: Work, tasks: Iterable[Task], address: str, jobs: int | None
) -> Generator[Outcome, None, None]:
    """In order. Ray redoes the blocks of a lost worker or node, and delivers each once."""
    with connected(address, jobs), _without_progress_bars():
        on_gpu = work.models.device != "cpu"
        if on_gpu and address == "local" and not ray.cluster_resources().get("GPU"):
            raise ModelError("device 'cuda' is absent: Ray finds no GPU here")
        node_work = _NodeWork(uuid.uuid4(), work, work.models.fingerprint(), Path.cwd())
        tasks = iter(tasks)
        while taken := list(_one_round(tasks)):
            cores = jobs or int(ray.cluster_resources().get("CPU", 1))
            # Tasks, unlike a pool of actors, move to whichever nodes are left or are added.
            dataset: Any = ray.data.from_arrow(list(_blocks(taken, cores))).map_batches(
                partial(_run_block, node_work=node_work),
                batch_size=1,
                batch_format="pyarrow",
                compute=ray.data.TaskPoolStrategy(size=jobs),
                num_gpus=_GPU_SHARE if on_gpu else 0,
            )
            dataset.context.execution_options.preserve_order = True
            try:
                for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
                    for outcome in _unpacked(block):
                        if isinstance(outcome, FacepinError):
                            raise outcome
                        yield outcome
            except ray.exceptions.RayError as error:
                raise FacepinError(f"Ray stopped the run: {error}") from error


def _without_progress_bars() -> AbstractContextManager[Any]:
    """Older releases take this from the process's context, not from the dataset's."""
    context = ray.data.DataContext.get_current()
    return mock.patch.multiple(context, enable_progress_bars=False, print_on_execution_start=False)


def _one_round(tasks: Iterator[Task]) -> Iterator[Task]:
    size = 0
    for task in islice(tasks, _ROUND_TASKS):
        yield task
        size += len(task.data or b"")
        if size > _ROUND_BYTES:
            return


def _blocks(tasks: list[Task], cores: int) -> Iterator[Any]:
    """Large ones cost Ray less; they shrink towards the end so that all cores finish together."""
    start = 0
    while left := len(tasks) - start:
        size = min(left, _LARGEST_BLOCK, _SMALLEST_BLOCK + left // (2 * cores))
        yield _packed(tasks[start : start + size])
        start += size


def _packed(items: Iterable[Task | Outcome | FacepinError]) -> Any:
    """A block of one row, so that Ray neither splits it nor joins it to another."""
    return pa.table({"items": pa.array([pickle.dumps(list(items))], pa.large_binary())})


def _unpacked(block: Any) -> list[Any]:
    return [item for row in block["items"].to_pylist() for item in pickle.loads(row)]


@dataclass(frozen=True)
class _NodeWork:
    """Equal for all blocks of one run, so that each node loads the models once."""

    run: uuid.UUID
    work: Work = field(compare=False)
    fingerprint: dict[str, Any] = field(compare=False)
    folder: Path = field(compare=False)


def _run_block(block: Any, node_work: _NodeWork) -> Any:
    try:
        return _packed(_worker(node_work).map(_unpacked(block)))
    except FacepinError as error:  # Ray would bury the message in a traceback
        return _packed([error])


@lru_cache(maxsize=1)
def _worker(node_work: _NodeWork) -> Workers[Task, Outcome]:
    """A child does the work, as Ray would retry a file that kills its worker without end."""
    with suppress(OSError):  # URIs and absolute paths need no working folder
        os.chdir(node_work.folder)
    work = node_work.work
    if work.models.fingerprint() != node_work.fingerprint:
        raise ModelError("a Ray node has other models than this machine: install the same facepin")
    return Workers(work, 1, work.lost)
