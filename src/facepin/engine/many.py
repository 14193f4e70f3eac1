"""One search over many images, on every core."""

import io
import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from facepin.engine.model_file import use_one_thread
from facepin.errors import FacepinError, ImageError
from facepin.faces import Faces
from facepin.geometry import Pixels
from facepin.media.images import ImageLike, load
from facepin.workers import Workers

_MAX_CHANNELS = 4

Find = Callable[[ImageLike], Faces]
# What travels to a worker: a path, a file's bytes, RGB pixels, or why there are none.
_Portable = str | bytes | Pixels | ImageError


def check_several(images: object) -> None:
    """Refuse one image, whose characters, lines or rows would each be taken for an image."""
    expected = "find_many takes several images, such as a list of paths or an (N, H, W, 3) array"
    if isinstance(images, str | bytes | os.PathLike | io.IOBase) or not isinstance(
        images, Iterable
    ):
        raise FacepinError(f"{expected}; got one {type(images).__name__}: use find")
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        # Up to four grey images cannot be told from one with its channels first.
        is_grey_stack = images.ndim == 3 and min(images.shape[0], images.shape[2]) > _MAX_CHANNELS
        if images.size and images.ndim < 4 and not is_grey_stack:
            raise FacepinError(
                f"{expected}; shape {images.shape} is that of one image: use find, or give a list"
            )


def find_in_workers(
    find: Find,
    images: Iterable[ImageLike],
    *,
    jobs: int,
    bgr: bool,
    return_errors: bool,
    fork: bool,
) -> Iterator[Faces | FacepinError]:
    """Yield `find` of each image, in order. See `Finder.find_many`, and `Workers` for `fork`."""
    portable = (_portable(image, bgr) for image in images)
    with Workers(partial(_find_in_worker, find), jobs, _lost, fork=fork) as workers:
        if multiprocessing.current_process().daemon:  # it may have no children
            results: Iterator[Faces | FacepinError] = (_find(find, image) for image in portable)
        else:
            results = workers.map(portable)
        for result in results:
            if isinstance(result, FacepinError) and not return_errors:
                raise result
            yield result


def _portable(image: ImageLike, bgr: bool) -> _Portable:
    """Files are decoded by the workers. Pixels are copied now, as the caller may reuse them."""
    if isinstance(image, str | bytes):
        return image
    if isinstance(image, os.PathLike):
        return os.fspath(image)
    try:
        return load(image, bgr=bgr).rgb.copy()
    except ImageError as error:
        return error


def _find_in_worker(find: Find, image: _Portable) -> Faces | FacepinError:
    use_one_thread()
    return _find(find, image)


def _find(find: Find, image: _Portable) -> Faces | FacepinError:
    try:
        return image if isinstance(image, ImageError) else find(image)
    except ImageError as error:
        return error


def _lost(image: _Portable, cause: str) -> Faces | FacepinError:
    return ImageError(f"{image if isinstance(image, str) else 'image'}: {cause}")
