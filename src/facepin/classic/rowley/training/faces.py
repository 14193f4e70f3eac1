"""Face examples: aligned from labelled points, then varied."""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from facepin.classic.rowley.kernels import CANDIDATE_SIDE, SIDE
from facepin.classic.rowley.pyramid import grey
from facepin.datasets import LabelledImage, Labels
from facepin.errors import LabelError
from facepin.geometry import Floats, Pixels, Similarity, similarity_matrix, to_complex
from facepin.media.images import load
from facepin.schemes import Scheme

VARIANTS = 15
PATCH_SIDE, PATCH_ZOOM = 80, 1.6
"""A patch holds an aligned face and its surroundings, at this many pixels to each of a window's."""

# Eyes and mouth corners, in windows from its centre. The nose moves too much as the head turns.
_TEMPLATE = np.array([[-4.8, -4.6], [4.8, -4.6], [-4.0, 5.4], [4.0, 5.4]], np.float32) / SIDE
_ALIGNED_BY, _NOSE = [0, 1, 3, 4], 2
_MIN_WINDOW = 20  # pixels across the window in the photo
_MAX_RESIDUAL, _MAX_NOSE_OFFSET = 0.08, 0.16  # in windows; beyond them the face is not frontal
_MAX_DEGREES, _SCALES = 10, (0.9, 1.1)
_MAX_SHIFT = {SIDE: 0.5, CANDIDATE_SIDE: 5.0}


def frontal_frames(five_points: Floats) -> Similarity:
    """Where the window lies on each of (N, 5, 2) faces that is frontal and large enough."""
    points = five_points[np.isfinite(five_points).all(axis=(1, 2))]
    frames = Similarity.fit(_TEMPLATE, points[:, _ALIGNED_BY])
    large = frames.sizes >= _MIN_WINDOW
    frames = frames[large]
    aligned = to_complex(frames.inverse().apply(points[large]))
    residuals = abs(aligned[:, _ALIGNED_BY] - to_complex(_TEMPLATE)).mean(axis=1)
    nose_offsets = abs(aligned[:, _NOSE].real)
    return frames[(residuals <= _MAX_RESIDUAL) & (nose_offsets <= _MAX_NOSE_OFFSET)]


def aligned_patches(labels: Labels) -> Iterator[Pixels]:
    """The (N, 80, 80) grey patches of each picture that has frontal faces."""
    for image in labels.images:
        frames = frontal_frames(_five_points(image))
        if len(frames):
            picture = load(image.path, scale=PATCH_ZOOM * SIDE / frames.sizes.min())
            crops = picture.crops(frames, PATCH_SIDE, PATCH_SIDE / PATCH_ZOOM / SIDE)
            yield np.stack([grey(crop) for crop in crops])


def variants(
    patches: Pixels, side: int, random: np.random.Generator, count: int = VARIANTS
) -> Pixels:
    """`count` windows of each patch: turned, scaled, shifted and mirrored at random."""
    windows = np.empty((len(patches), count, side, side), np.uint8)
    for patch, row in zip(patches, windows, strict=True):
        for window in row:
            window[:] = degraded(varied(patch, side, _MAX_SHIFT[side], random), random)
    return windows.reshape(-1, side, side)


def varied(
    patch: Pixels, side: int, max_shift: float, random: np.random.Generator, zoom: float = 1.0
) -> Pixels:
    """A square round the face, which `zoom` makes larger than a window."""
    turn = np.radians(random.uniform(-_MAX_DEGREES, _MAX_DEGREES))
    step = PATCH_ZOOM / zoom / random.uniform(*_SCALES) * np.exp(1j * turn)
    centre = (side - 1) / 2 * (1 + 1j) + complex(*random.uniform(-max_shift, max_shift, 2))
    corner = (PATCH_SIDE - 1) / 2 * (1 + 1j) - step * centre
    matrix = similarity_matrix(step, corner)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(patch, matrix, (side, side), None, flags, cv2.BORDER_REPLICATE)
    mirrored = random.choice((False, True))
    return cast(Pixels, square[:, ::-1] if mirrored else square)


def degraded(window: Pixels, random: np.random.Generator) -> Pixels:
    """Sometimes, the blur, harsh tones and grain of a scanned print, which the photos lack."""
    if random.random() < 0.35:
        sigma = random.uniform(0.4, 1.1)
        window = cast(Pixels, cv2.GaussianBlur(np.ascontiguousarray(window), (0, 0), sigma))
    if random.random() < 0.6:
        return window
    tones = (window - window.mean()) / (window.std() + 1)
    tones += random.normal(0, random.uniform(0, 0.15), window.shape)
    tones = ((tones + random.uniform(-0.7, 0.7)) * random.uniform(0.2, 0.9)).clip(-1, 1)
    return cast(Pixels, (127.5 + 127 * tones).astype(np.uint8))


def _five_points(image: LabelledImage) -> Floats:
    faces = [f.landmarks for f in image.faces if f.landmarks is not None and not f.ignored]
    if not faces:
        return np.empty((0, 5, 2), np.float32)
    points = np.stack(faces)
    if points.shape[1] not in (5, 68):
        raise LabelError(f"{image.path}: expected 5 or 68 points a face; got {points.shape[1]}")
    groups = Scheme.load("five" if points.shape[1] == 5 else "ibug68").five or ()
    return np.stack([points[:, group].mean(axis=1) for group in groups], axis=1)
