"""Running a network over any number of faces in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Similarity

Outputs = Sequence[NDArray[Any]]


def run_in_batches(
    run: Callable[[Similarity], Outputs], frames: Similarity, batch_size: int
) -> Outputs:
    """Call `run` on each batch of one or more `frames`, and concatenate each of its outputs."""
    if len(frames) <= batch_size:
        return run(frames)
    batches = [run(frames[i : i + batch_size]) for i in range(0, len(frames), batch_size)]
    return [np.concatenate(output) for output in zip(*batches, strict=True)]
