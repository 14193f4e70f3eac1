"""One finder over many images, on every core."""

import copy
import multiprocessing
import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from facepin.cores import usable_cores
from facepin.engine.finder import Finder
from facepin.engine.model_file import ModelFile
from facepin.errors import FacepinError, ImageError
from facepin.faces import Faces
from facepin.media.images import ImageLike, load
from facepin.workers import Workers


def find_many(
    finder: Finder,
    images: Iterable[ImageLike],
    *,
    jobs: int | None = None,
    bgr: bool = False,
    return_errors: bool = False,
) -> Iterator[Faces | FacepinError]:
    """Yield the faces of each image, in order, reading `images` only a little ahead.

    Args:
        jobs: how many processes work, each on one thread; None takes every core.
        bgr: arrays are in OpenCV's channel order.
        return_errors: yield a bad image's error in its place and go on, instead of raising it.
    """
    if isinstance(images, str | bytes | os.PathLike):
        raise FacepinError("find_many takes several images, such as a list of paths; got one")
    if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
        raise FacepinError(f"jobs must be None or 1 or more; got {jobs!r}")
    portable = (_portable(image, bgr) for image in images)
    return _results(finder, portable, jobs or usable_cores(), return_errors)


def _results(
    finder: Finder, images: Iterator[Any], jobs: int, return_errors: bool
) -> Iterator[Faces | FacepinError]:
    finder, on_cpu = _on_one_thread(finder)
    work = partial(_find, finder)
    with Workers(work, jobs, _lost, fork=on_cpu) as workers:
        may_have_children = not multiprocessing.current_process().daemon
        for result in workers.map(images) if may_have_children else map(work, images):
            if isinstance(result, FacepinError) and not return_errors:
                raise result
            yield result


def _portable(image: ImageLike, bgr: bool) -> Any:
    """Files are decoded by the workers. Pixels are copied now, as the caller may reuse them."""
    if isinstance(image, str | bytes):
        return image
    if isinstance(image, os.PathLike):
        return os.fspath(image)
    try:
        return load(image, bgr=bgr).rgb.copy()
    except ImageError as error:
        return error


def _find(finder: Finder, image: Any) -> Faces | FacepinError:
    try:
        return image if isinstance(image, ImageError) else finder.find(image)
    except ImageError as error:
        return error


def _lost(image: Any, cause: str) -> Faces | FacepinError:
    return ImageError(f"{image if isinstance(image, str) else 'image'}: {cause}")


def _on_one_thread(finder: Finder) -> tuple[Finder, bool]:
    """A copy whose networks use one thread each, and whether they run on the CPU."""
    finder, on_cpu = copy.copy(finder), True
    for role in ("detector", "landmarker"):
        file = getattr(getattr(finder, role), "file", None)
        if isinstance(file, ModelFile):
            on_cpu &= file.device == "cpu"
            if file.threads != 1:
                model = copy.copy(getattr(finder, role))
                model.file = ModelFile(file.path, 1, file.device, file.one_size)
                setattr(finder, role, model)
    return finder, on_cpu
