"""Ways to perturb a picture whose face is in the middle. They take grey or RGB pixels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels
from facepin.media.images import encode, load

Perturbed = tuple[Any, Floats]
FACE_SIZE = 100  # pixels; the strengths of blur and occlusion are for a face of this size


class Perturbation(NamedTuple):
    """One kind of change, and the strengths at which a study tries it."""

    apply: Callable[[Pixels, Floats, float, np.random.Generator], Perturbed]
    """From pixels, (K, 2) points and a strength, the new pixels and where the points went."""
    unit: str
    strengths: tuple[float, ...]
    """The first changes nothing."""


def noise(pixels: Pixels, points: Floats, percent: float, rng: np.random.Generator) -> Perturbed:
    grain = (rng.random(pixels.shape[:2], np.float32) - 0.5) * (2 * 2.55 * percent)
    grain = cv2.merge([grain] * 3) if pixels.ndim == 3 else grain
    return cv2.add(pixels, grain, dtype=cv2.CV_8U), points


def mirror(pixels: Pixels, points: Floats, _strength: float, _rng: object) -> Perturbed:
    """The caller swaps left and right points."""
    last_column = pixels.shape[1] - 1
    mirrored = points * (-1, 1) + (last_column, 0)
    return cv2.flip(pixels, 1), mirrored.astype(np.float32)


def size(pixels: Pixels, points: Floats, factor: float, _rng: object) -> Perturbed:
    if factor < 1:  # or it would alias
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.5 * (factor**-2 - 1) ** 0.5)  # type: ignore[assignment]
    return _warped(pixels, points, 0, factor)


def rotation(pixels: Pixels, points: Floats, degrees: float, rng: np.random.Generator) -> Perturbed:
    return _warped(pixels, points, degrees * rng.choice([-1, 1]), 1)


def blur(pixels: Pixels, points: Floats, sigma: float, _rng: object) -> Perturbed:
    return cv2.GaussianBlur(pixels, (0, 0), sigma), points


def jpeg(pixels: Pixels, points: Floats, quality: float, _rng: object) -> Perturbed:
    decoded = load(encode(pixels, "JPEG", int(quality))).rgb
    return decoded[..., 0] if pixels.ndim == 2 else decoded, points


def darkness(pixels: Pixels, points: Floats, stops: float, rng: np.random.Generator) -> Perturbed:
    """A sensor's noise stays as the light goes, so a little is added."""
    return noise(cv2.convertScaleAbs(pixels, alpha=2**-stops), points, 1, rng)  # type: ignore[arg-type]


def occlusion(
    pixels: Pixels, points: Floats, percent: float, rng: np.random.Generator
) -> Perturbed:
    middle = np.array(pixels.shape[1::-1]) / 2 + rng.uniform(-0.3, 0.3, 2) * FACE_SIZE
    reach = percent / 100 * FACE_SIZE / 2
    (left, top), (right, bottom) = np.maximum([middle - reach, middle + reach], 0).astype(int)
    covered = pixels.copy()
    covered[top:bottom, left:right] = rng.integers(256)
    return covered, points


def _warped(pixels: Pixels, points: Floats, degrees: float, factor: float) -> Perturbed:
    height, width = pixels.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, factor)
    warped = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return warped, (points @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)


PERTURBATIONS = {
    "noise": Perturbation(noise, "± % of the range", (0, 10, 30, 50, 80)),
    "mirror": Perturbation(mirror, "flipped", (0, 1)),
    "size": Perturbation(size, "times the frame", (1, 0.5, 0.7, 1.4, 2)),
    "rotation": Perturbation(rotation, "degrees", (0, 15, 30, 60, 90, 180)),
    "blur": Perturbation(blur, "sigma, % of the face", (0, 1, 2, 4, 8)),
    "JPEG": Perturbation(jpeg, "quality", (100, 50, 20, 10, 3)),
    "darkness": Perturbation(darkness, "halvings of the grey levels", (0, 1, 2, 3, 5)),
    "occlusion": Perturbation(occlusion, "side, % of the face", (0, 20, 40, 60, 80)),
}
