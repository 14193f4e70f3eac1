"""Pose, dense points, pupils and lids, beside MediaPipe's Face Landmarker."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import arguments, publish
from peers import MediaPipe
from scipy.spatial.transform import Rotation

from facepin import Finder, Scheme, datasets
from facepin.evaluation.landmarks import face_sizes
from facepin.pose import rotation_matrices

PAGE = "mesh.md"
PUPILS = [468, 473]
LIDS = {len(scheme): np.array(scheme.five[:2]) for scheme in map(Scheme.load, ("ibug68", "mesh"))}
SHUT, OPEN, WINK = 0.13, 0.25, 0.15  # a labelled eye's aspect ratio, and the gap between two
MIXED_POINTS = 4

# From a photo's path to (N, K, 2) points and (N, 3, 3) rotations.
System = Callable[[Path], tuple[np.ndarray, np.ndarray]]


class Found(NamedTuple):
    """The labelled faces of a set that one system found."""

    photos: list[Path]
    labels: list
    points: np.ndarray
    rotations: np.ndarray
    missed: float

    @property
    def truth(self) -> np.ndarray:
        return np.array([face.landmarks for face in self.labels])

    @property
    def true_rotations(self) -> np.ndarray:
        return rotation_matrices(np.array([face.extra["pose"] for face in self.labels]))


def ours(landmarker: str) -> System:
    finder = Finder(landmarker=landmarker, threads=1)
    return lambda path: ((faces := finder.find(path)).landmarks, faces.rotation)


def theirs(python: Path, peers: Path) -> System:
    worker = MediaPipe(python, "results", peers / "face_landmarker.task")
    return lambda path: tuple(map(np.array, worker(path).values()))


@cache
def run(system: System, folder: Path, subset: str | None = None) -> Found:
    images = [i for i in datasets.read(folder).images if subset in (None, *i.faces[0].sets)]
    rows = []
    for image in images:
        label, (points, rotations) = image.faces[0], system(image.path)
        # Two pupils span much less than a face does.
        reach = np.ptp(label.landmarks, axis=0).max() * (1.5 if len(label.landmarks) == 2 else 0.35)
        gaps = [np.linalg.norm(face.mean(axis=0) - label.landmarks.mean(axis=0)) for face in points]
        if min(gaps, default=np.inf) < reach:
            rows.append((image.path, label, points[np.argmin(gaps)], rotations[np.argmin(gaps)]))
    photos, labels, points, rotations = map(list, zip(*rows, strict=True))
    return Found(photos, labels, np.array(points), np.array(rotations), 1 - len(rows) / len(images))


def aflw_angles(rotations: Rotation) -> np.ndarray:
    """(N, 3): pitch, yaw and roll, in the order of turns that AFLW2000's figures use."""
    return rotations.as_euler("XYZ", degrees=True)


def pose_error(found: Found) -> float:
    """The mean of the three angles' errors, after the one turn that best levels the head."""
    truth, answers = map(Rotation.from_matrix, (found.true_rotations, found.rotations))
    levelled = answers * (answers.inv() * truth).mean()
    return abs((aflw_angles(levelled) - aflw_angles(truth) + 180) % 360 - 180).mean()


def dense_errors(found: Found) -> np.ndarray:
    """(N,): each label is read off the nearest found points, by weights from the other faces."""
    sizes = face_sizes(found.truth)[:, None, None]
    errors, halves = np.empty(found.truth.shape[:2]), np.arange(len(found.labels)) % 2
    for point, labelled in enumerate(found.truth.swapaxes(0, 1)):
        offsets = (found.points - labelled[:, None]) / sizes
        for half in (0, 1):
            fitted, tested = offsets[halves != half], offsets[halves == half]
            near = np.median(np.linalg.norm(fitted, axis=2), axis=0).argsort()[:MIXED_POINTS]
            moments = np.einsum("nad,nbd->ab", fitted[:, near], fitted[:, near])
            ridge = 1e-3 * moments.trace() * np.eye(MIXED_POINTS)
            weights = np.linalg.inv(moments + ridge).sum(axis=1)
            misses = weights / weights.sum() @ tested[:, near]
            errors[halves == half, point] = np.linalg.norm(misses, axis=1)
    return 100 * errors.mean(axis=1)


def pupil_share(found: Found) -> float:
    misses = np.linalg.norm(found.points[:, PUPILS] - found.truth, axis=2).max(axis=1)
    return (misses <= 0.05 * np.linalg.norm(found.truth[:, 0] - found.truth[:, 1], axis=1)).mean()


def aspect_ratios(points: np.ndarray) -> np.ndarray:
    """(N, 2): the height of each eye over its width."""
    eyes = points[:, LIDS[points.shape[1]]]
    gaps = np.linalg.norm(eyes[:, :, [1, 2, 0]] - eyes[:, :, [5, 4, 3]], axis=3)
    return gaps[..., :2].mean(axis=2) / gaps[..., 2]


def left_open(found: Found) -> float:
    truth, ratios = aspect_ratios(found.truth), aspect_ratios(found.points)
    return ratios[truth < SHUT].mean() / ratios[truth > OPEN].mean()


def wink_kept(found: Found) -> float:
    truth, gaps = (np.diff(aspect_ratios(points)) for points in (found.truth, found.points))
    return np.median((gaps / truth)[abs(truth) > WINK])


def column(system: System, data: Path, found_by_peer: set[Path]) -> dict[str, str]:
    figures = {}
    for subset in ("all", "unseen"):
        aflw, name = run(system, data / "aflw2000", subset), f"`aflw2000`, {subset}"
        errors = dense_errors(aflw)
        in_profile = abs(aflw_angles(Rotation.from_matrix(aflw.true_rotations))[:, 1]) >= 60
        figures[f"{name}: missed"] = f"{aflw.missed:.1%}"
        figures[f"{name}: pose error"] = f"{pose_error(aflw):.2f}°"
        figures[f"{name}: dense error"] = f"{errors.mean():.2f}"
        if found_by_peer:
            shared = errors[[photo in found_by_peer for photo in aflw.photos]]
            figures[f"{name}: the same on faces that MediaPipe finds"] = f"{shared.mean():.2f}"
        figures[f"{name}: the same at yaw 60-90°"] = f"{errors[in_profile].mean():.1f}"
    common, indoor = (run(system, data / f"300w-{part}") for part in ("common", "indoor"))
    has_pupils = common.points.shape[1] > max(PUPILS)
    pupils = f"{pupil_share(run(system, data / 'bioid')):.1%}" if has_pupils else "none"
    return figures | {
        "`300w-common`: dense error": f"{dense_errors(common).mean():.2f}",
        "`300w-indoor`: dense error": f"{dense_errors(indoor).mean():.2f}",
        "`bioid`: pupils within 0.05": pupils,
        "`300w-indoor`: shut eyes left open": f"{left_open(indoor):.0%}",
        "`300w-common`: winks kept": f"{wink_kept(common):.0%}",
    }


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    systems = {f"`{name}`": ours(name) for name in ("mesh", "fast", "accurate")}
    found_by_peer = set()
    if options.mediapipe_python:
        systems["MediaPipe"] = theirs(options.mediapipe_python, options.peers)
        found_by_peer = set(run(systems["MediaPipe"], options.data / "aflw2000", "all").photos)
    columns = [column(system, options.data, found_by_peer) for system in systems.values()]
    rows = [[name, *(figures[name] for figures in columns)] for name in columns[0]]
    publish(PAGE, "mesh", ["", *systems], rows)
