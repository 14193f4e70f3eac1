"""One score for a face from the detector's and the landmarker's."""

from typing import Any

import numpy as np

# In pixels. The landmarker's weight rises between them, since at the first it sees only a blur.
_WEIGHTED_SIZES = (10, 30)
_MAX_LANDMARKER_WEIGHT = 0.5


def combine_scores(detector_scores: Any, face_scores: Any, sizes: Any) -> Any:
    """Their weighted geometric mean, for arrays or for one face's numbers."""
    weight = np.interp(sizes, _WEIGHTED_SIZES, (0, _MAX_LANDMARKER_WEIGHT))
    return detector_scores ** (1 - weight) * face_scores**weight
