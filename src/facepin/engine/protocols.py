"""What a model must do to serve as either stage.

One whose scores are probabilities may also set `calibrated = True`. If both stages do, a sure
landmarker can lift a detection that is somewhat under the threshold.
"""

from typing import NamedTuple, Protocol

from facepin.faces import Faces
from facepin.geometry import Floats, Similarity
from facepin.media.picture import Picture
from facepin.schemes import Scheme


class Detector(Protocol):
    smallest_face: float
    """The size of the smallest face that it sees, in its own input pixels."""

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """The faces that score at least `threshold`, best first, with its own points if any."""


class Located(NamedTuple):
    """A landmarker's answer for N frames, in the picture's coordinates."""

    landmarks: Floats
    """(N, K, 2)."""
    confidence: Floats
    """(N, K), 0 to 1."""
    frames: Similarity
    """Where the faces really lie; the frames it was given, if it cannot tell."""
    face_scores: Floats | None = None
    """(N,): how sure it is that each frame holds a face; None if it cannot tell."""


class Landmarker(Protocol):
    scheme: Scheme

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        """The points of the face in each of one or more frames."""
