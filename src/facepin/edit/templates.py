"""Where each template lays a crop on its face, and where the head is.

Points are x + iy here, so that multiplying by -1j turns down into right. A transform takes a
crop's pixels to the picture's, so its axis is the step from one pixel to the next.
"""

from typing import Literal, NamedTuple, Self

import numpy as np

from facepin.errors import FacepinError
from facepin.faces import Faces
from facepin.geometry import Complexes, Floats, Similarity, box_centres, box_sides, to_complex
from facepin.schemes.features import feature_groups

Template = Literal["arcface", "ffhq", "plain", "passport", "group"]

# Eyes, nose tip and mouth corners in ArcFace's crop.
_ARCFACE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ],
    np.float32,
)
_ARCFACE_SIDE = 112
# Against the distance from eyes to chin. An adult's eyes lie just above the middle of the skull.
_HEAD_HEIGHT = 1.95
_EYES_TO_MOUTH = 1 / 1.71  # the median of 300-W's training faces


class Size(NamedTuple):
    """Of a crop or a picture, in pixels."""

    width: int
    height: int

    @property
    def middle(self) -> complex:
        """With 0 at the centre of the top-left pixel."""
        return complex(self.width - 1, self.height - 1) / 2


class Heads(NamedTuple):
    """What crops are laid by, for each of N faces."""

    boxes: Floats
    points: Floats
    """(N, 4 or 5, 2): eyes, nose, and the mouth's corners or else its middle."""
    eyes: Complexes
    """The point between them."""
    across: Complexes
    """From the right eye to the left."""
    down: Complexes
    """From the eyes to the mouth."""
    heights: Floats
    """From crown to chin. Hair hides the crown, so it is placed by the face's proportions."""

    @classmethod
    def of(cls, faces: Faces) -> Self:
        """Raises a `FacepinError` if a face lacks one of the points."""
        points = _anchors(faces)
        right_eye, left_eye = to_complex(points[:, :2]).T
        eyes, across = (right_eye + left_eye) / 2, left_eye - right_eye
        if not (np.isfinite(points).all() and across.all()):
            raise FacepinError("aligning needs every face's nose, mouth and two separate eyes")
        down = to_complex(points[:, 3:].mean(axis=1)) - eyes
        to_chin = abs(down) / _EYES_TO_MOUTH
        scheme = faces.scheme
        named = [i for i, name in enumerate(scheme.points) if name == "chin"]
        if chin := named or scheme.groups.get("chin"):
            measured = abs(to_complex(faces.landmarks[:, chin[0]]) - eyes)
            to_chin = np.where(np.isfinite(measured), measured, to_chin)
        return cls(faces.boxes, points, eyes, across, down, _HEAD_HEIGHT * to_chin)


def arcface(heads: Heads, size: Size) -> Similarity:
    """The template fills the height, and loses or gains at the sides, as in 96 x 112 crops."""
    places = _ARCFACE
    if heads.points.shape[1] < len(_ARCFACE):
        places = np.vstack([_ARCFACE[:3], _ARCFACE[3:].mean(axis=0)])
    shift = np.array([(size.width - size.height) / 2, 0], np.float32)
    targets = places[None] * size.height / _ARCFACE_SIDE + shift
    return Similarity.fit(heads.points, targets).inverse()


def ffhq(heads: Heads, size: Size) -> Similarity:
    """FFHQ's square fills the height."""
    rightward = heads.across - 1j * heads.down
    spans = np.maximum(4 * abs(heads.across), 3.6 * abs(heads.down))
    steps = rightward / abs(rightward) * spans / size.height
    return centred(heads.eyes + 0.1 * heads.down, steps, size)


def plain(heads: Heads, size: Size, margin: float) -> Similarity:
    """A square round the box and its margin fills the shorter side."""
    spans = box_sides(heads.boxes).max(axis=1) * (1 + 2 * margin)
    steps = heads.across / abs(heads.across) * spans / min(size)
    return centred(to_complex(box_centres(heads.boxes)), steps, size)


def passport(heads: Heads, size: Size) -> Similarity:
    """Only level and centred: the head's height and the eye line settle the rest."""
    return centred(heads.eyes, heads.across / abs(heads.across), size)


def group(boxes: Floats, size: Size, margin: float, picture: Size) -> Similarity:
    """One unturned crop round all `boxes`. It gives up margin to stay inside, but no face."""
    room = margin * box_sides(boxes).max(axis=1, keepdims=True)
    wanted_low, wanted_high = (boxes[:, :2] - room).min(axis=0), (boxes[:, 2:] + room).max(axis=0)
    first, last = np.zeros(2), np.subtract(picture, 1.0)
    low, high = (
        boxes[:, :2].min(axis=0).clip(first, last),
        boxes[:, 2:].max(axis=0).clip(first, last),
    )
    reach = np.add(size, 1) / 2  # in steps, as in `kept_inside`
    wanted_step = max(*((wanted_high - wanted_low) / size), 1)  # small faces are not blown up
    step = min(wanted_step, *(last / 2 / reach))
    step = max(step, *((high - low) / size), 1 / max(size))
    spare = np.abs(last / 2 - step * reach)  # within this of the middle, it shows all that it can
    centre = ((wanted_low + wanted_high) / 2).clip(last / 2 - spare, last / 2 + spare)
    half = step * np.divide(size, 2)
    centre = centre.clip(high - half, low + half)
    return centred(to_complex(centre[None]), np.array([step], np.complex64), size)


def kept_inside(transforms: Similarity, size: Size, picture: Size) -> Similarity:
    """The crops shrunk if they cannot fit in the picture, and moved as little as will do."""
    # One pixel more than the crop on each side, or resampling would blend in the black beyond.
    half_width, half_height = (size.width + 1) / 2, (size.height + 1) / 2
    cos, sin = abs(transforms.axes.real), abs(transforms.axes.imag)
    reach = np.stack(
        [cos * half_width + sin * half_height, sin * half_width + cos * half_height], 1
    )
    last = np.maximum(np.subtract(picture, 1.0), 1)
    scales = np.minimum((last / 2 / reach).min(axis=1), 1)
    reach *= scales[:, None]
    centres = transforms.apply([[size.middle.real, size.middle.imag]])[:, 0]
    steps = (transforms.axes * scales).astype(np.complex64)
    return centred(to_complex(centres.clip(reach, last - reach)), steps, size)


def centred(centres: Complexes, steps: Complexes, size: Size) -> Similarity:
    """The crops whose middles lie on `centres`."""
    return Similarity(centres - steps * size.middle, steps)


def _anchors(faces: Faces) -> Floats:
    groups = feature_groups(faces.scheme)
    if faces.scheme.five or not all(groups):
        return faces.five_points
    return np.stack([faces.landmarks[:, list(group)].mean(axis=1) for group in groups], axis=1)
