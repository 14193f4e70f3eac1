"""What a model must do to serve as either stage of a `Finder`.

A model needs no base class, only the members of `Detector` or `Landmarker`. It may add those of
`Calibrated`, and a landmarker those of `WithOptionalOutputs`.
"""

from collections.abc import Collection
from typing import NamedTuple, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from facepin.faces import OPTIONAL_OUTPUTS, Faces
from facepin.geometry import Floats, Similarity
from facepin.media.picture import Picture
from facepin.schemes import Scheme


class Detector(Protocol):
    """The first stage: from a picture to boxes.

    Example:
        ```python
        class WholePicture:
            smallest_face = 20.0

            def detect(self, picture, min_face, threshold):
                return facepin.Faces.from_boxes([[0, 0, picture.width, picture.height]], [1])

        finder = facepin.Finder(detector=WholePicture())
        ```
    """

    smallest_face: float
    """The size of the smallest face that it sees, in its own input pixels."""

    def detect(self, picture: Picture, min_face: float, threshold: float) -> Faces:
        """Find the faces in a picture.

        Args:
            picture: `picture.rgb` has its pixels, and `picture.resized` a smaller copy.
            min_face: the smallest face wanted, in the picture's pixels.
            threshold: the lowest score wanted.

        Returns:
            The faces, best first, with the detector's own points if it has any. If their scheme
            is `five`, the landmarker's first crop is turned by them, and the boxes are taken to
            hold the forehead. Otherwise that crop is upright, and any convention of box will do.
        """


class Located(NamedTuple):
    """A landmarker's answer for N frames, in the picture's coordinates.

    The last five fields are optional, and have the shapes and meanings that they have in `Faces`.
    """

    landmarks: Floats
    """(N, K, 2)."""
    confidence: Floats
    """(N, K), 0 to 1."""
    frames: Similarity
    """Where the faces really lie; the frames it was given, if it cannot tell."""
    face_scores: Floats | None = None
    """(N,), 0 to 1: whether each frame holds an upright face; None if it cannot tell.

    Without them, no other roll is tried, and in video the detector runs on every frame.
    """
    depth: Floats | None = None
    visibility: Floats | None = None
    expressions: Floats | None = None
    gaze: Floats | None = None
    rotation: Floats | None = None

    @property
    def optional_outputs(self) -> dict[str, Floats]:
        """Those of the five that are given, by name."""
        given = ((name, getattr(self, name)) for name in OPTIONAL_OUTPUTS)
        return {name: values for name, values in given if values is not None}

    def overwrite(self, rows: ArrayLike, new: "Located") -> None:
        """Put the same landmarker's `new` answers in the place of these `rows`."""
        for values, new_values in zip(self, new, strict=True):
            if values is not None:
                values[rows] = new_values  # type: ignore[assignment, index]


class Landmarker(Protocol):
    """The second stage: from the rough place of each face to its points.

    Example:
        ```python
        class Middle:
            scheme = facepin.Scheme("middle", ("middle",))

            def locate(self, picture, frames):
                return Located(frames.apply([[0, 0]]), np.ones((len(frames), 1)), frames)

        finder = facepin.Finder(landmarker=Middle())
        ```
    """

    scheme: Scheme
    """Its K points, and the names of its expressions if it gives any."""

    def locate(self, picture: Picture, frames: Similarity) -> Located:
        """Locate the points of the face in each frame.

        Args:
            picture: `picture.crops(frames, side, margin)` cuts an upright square for each frame.
            frames: the centre, size and roll of one or more faces.

        Returns:
            A row for each frame. Where a returned frame is far from the given one, the landmarker
            is asked again with it.
        """


@runtime_checkable
class Calibrated(Protocol):
    """A detector or landmarker whose scores may be read as probabilities.

    If both stages are calibrated, a high face score can lift a detection that is somewhat under
    the threshold.
    """

    calibrated: bool


@runtime_checkable
class WithOptionalOutputs(Protocol):
    """A landmarker that fills optional fields of `Located`.

    They reach `Faces` in any case. Naming them gives a result without faces the same fields.
    """

    optional_outputs: Collection[str]
    """Such as `("depth", "gaze")`."""
