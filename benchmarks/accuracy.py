"""Boxes, points, roll, fairness and false faces, beside YuNet, SCRFD and dlib."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import arguments, publish
from peers import Dlib, Scrfd, YuNet

from facepin import Faces, Finder, datasets
from facepin.evaluation import cmu
from facepin.evaluation.boxes import match, score_boxes
from facepin.evaluation.landmarks import LandmarkScore, eye_distances, nearest, point_errors
from facepin.media.images import load

PAGE = "benchmarks.md"
LEVELS = ("easy", "medium", "hard")
LOWEST = 0.02
RECALLS = 0.8, 0.9


def ours(detector: str, min_face: int = 8):
    finder = Finder(detector, None, min_face, LOWEST, threads=1)
    return lambda bgr: ((faces := finder.find(bgr, bgr=True)).boxes, faces.scores)


def detectors(peers: Path, min_face: int = 8) -> dict:
    """Each takes a BGR array to boxes and scores."""
    yunet = YuNet(peers / "yunet_n_dynamic.onnx", LOWEST**0.5)  # its scores are square roots
    return {
        "`fast`": ours("fast", min_face),
        "YuNet-n": lambda bgr: yunet.boxes(bgr, 8 / min_face),
        "`accurate`": ours("accurate", min_face),
        "SCRFD-2.5G at 640 px": Scrfd(peers / "scrfd_2.5g_kps.onnx", LOWEST).boxes,
    }


def precisions(detect, images: list) -> list[float]:
    matches = [match(*detect(cv2.imread(str(i.path))), [f.box for f in i.faces]) for i in images]
    counted = ([[level in face.sets for face in i.faces] for i in images] for level in LEVELS)
    return [100 * score_boxes(zip(matches, flags, strict=True)).ap for flags in counted]


def found_in_cmu(detect, images: list) -> float:
    found = (Faces.from_boxes(*detect(cv2.imread(str(image.path)))) for image in images)
    return cmu.curve(zip(found, map(cmu.six_points, images), strict=True)).within(10)


def boxes(data: Path, peers: Path) -> None:
    names = "wider-val", "wider-val-sample", "cmu-mit"
    *wider, rowley = (datasets.read(data / name).images for name in names)
    rows = []
    for system, detect in detectors(peers).items():
        figures = [" / ".join(f"{ap:.1f}" for ap in precisions(detect, part)) for part in wider]
        rows.append([system, *figures, f"{found_in_cmu(detect, rowley):.1f}%"])
    publish(PAGE, "boxes", ["Detector", *(f"`{name}`" for name in names)], rows)


def errors_of(found: np.ndarray, truth: np.ndarray, scheme) -> tuple[np.ndarray, int | None]:
    index = nearest(found, truth)
    if index is None:
        return np.full(68, np.inf), None
    return point_errors(found[index], truth, eye_distances(truth, scheme)), index


def points(data: Path, peers: Path) -> None:
    rows, dlib = [], Dlib()
    for name in ("300w-common", "300w-indoor"):
        labels = datasets.read(data / name)
        cases = [(load(i.path).rgb, i.faces[0].landmarks) for i in labels.images]
        for system in ("fast", "accurate", "dlib"):
            finder = None if system == "dlib" else Finder(landmarker=system, threads=1)
            errors, pairs = [], []
            for rgb, truth in cases:
                faces = finder and finder.find(rgb)
                error, i = errors_of(faces.landmarks if finder else dlib(rgb), truth, labels.scheme)
                errors.append(error)
                if finder and error.mean() < 1:
                    pairs.append([faces.confidence[i], error])
            score, ratio = LandmarkScore(np.array(errors)), "none"
            if pairs:
                confidence, error = np.concatenate(pairs, axis=1)
                ratio = (
                    f"{error[confidence.argsort()[: len(error) // 10]].mean() / error.mean():.2f}x"
                )
            figures = f"{100 * score.nme:.2f}", f"{score.failure_rate:.1%}", score.missed, ratio
            rows.append([f"`{name}`", system if finder is None else f"`{system}`", *figures])
    header = ["Set", "Landmarker", "NME", "Failed", "Missed", "Error of the least confident tenth"]
    publish(PAGE, "points", header, rows)


def roll(data: Path, peers: Path) -> None:
    labels, finder, dlib = datasets.read(data / "300w-indoor"), Finder(threads=1), Dlib()
    systems = {"facepin": lambda rgb: finder.find(rgb).landmarks, "dlib": dlib}
    angles, located = range(0, 360, 30), defaultdict(list)
    for image in labels.images:
        rgb = load(image.path).rgb
        side, middle = round(np.hypot(*rgb.shape[:2])), np.array(rgb.shape[1::-1]) / 2
        for angle in angles:
            matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, 1)
            matrix[:, 2] += side / 2 - middle
            turned = cv2.warpAffine(rgb, matrix, (side, side))
            truth = image.faces[0].landmarks @ matrix[:, :2].T + matrix[:, 2]
            for name, find in systems.items():
                if name != "dlib" or angle <= 90:
                    error = errors_of(find(turned), truth, labels.scheme)[0]
                    located[name, angle].append(error.mean() < 0.1)
    rows = [
        [
            name,
            *(f"{100 * np.mean(located[name, a]):.1f}" if located[name, a] else "" for a in angles),
        ]
        for name in systems
    ]
    publish(PAGE, "roll", ["Degrees", *angles], rows)


def held_back(folder: Path) -> list:
    return [image for image in datasets.read(folder).images if image.path.stem.endswith("0")]


def default_systems(peers: Path) -> dict:
    finder, yunet = Finder(threads=1), YuNet(peers / "yunet_n_dynamic.onnx", 0.6)
    return {
        "facepin": lambda bgr: finder.find(bgr, bgr=True).boxes,
        "YuNet-n": lambda bgr: yunet.boxes(bgr)[0],
    }


def fairness(data: Path, peers: Path) -> None:
    systems, found = default_systems(peers), defaultdict(list)
    for image in held_back(data / "fairface"):
        bgr = cv2.imread(str(image.path))
        middle = np.array(bgr.shape[1::-1]) / 2
        hits = [
            ((b[:, :2] < middle) & (middle < b[:, 2:])).all(axis=1).any()
            for b in (find(bgr) for find in systems.values())
        ]
        found[image.extra["race"].replace("_", " "), image.extra["gender"].lower()].append(hits)
    rows = [
        [", ".join(group), len(hits), *(f"{share:.1%}" for share in np.mean(hits, axis=0))]
        for group, hits in sorted(found.items())
    ]
    publish(PAGE, "fairness", ["Group", "Faces", *systems], rows)


def scores_at_recalls(detect, images: list) -> np.ndarray:
    """The thresholds at which `detect` finds each of `RECALLS` of the medium faces."""
    matches = [match(*detect(cv2.imread(str(i.path))), [f.box for f in i.faces]) for i in images]
    best_scores = [
        found.scores[found.targets == i].max(initial=0)
        for found, image in zip(matches, images, strict=True)
        for i, face in enumerate(image.faces)
        if "medium" in face.sets
    ]
    return np.quantile(best_scores, 1 - np.array(RECALLS))


def false_faces(data: Path, peers: Path) -> None:
    photos = [cv2.imread(str(image.path)) for image in held_back(data / "scenery")]
    labelled, rows = datasets.read(data / "wider-val-sample").images, []
    for name, detect in detectors(peers).items():
        scores = np.concatenate([detect(photo)[1] for photo in photos])
        thresholds = scores_at_recalls(detect, labelled)
        rows.append([name, *((scores >= threshold).sum() for threshold in thresholds)])
    publish(PAGE, "false", ["Detector", *(f"At {r:.0%} recall" for r in RECALLS)], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boxes, points, roll, fairness, false_faces)}
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for part in options.only:
        parts[part](options.data, options.peers)
