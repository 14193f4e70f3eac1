"""Fitting how a search's scores and its verifier's are joined, on the held-out photos.

The weights are those that rank best, for large faces and small alike. A logistic fit then scales
them, so that the result reads as a probability.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize

from facepin import Faces, datasets
from facepin.engine.detection.detector import CellDetector
from facepin.engine.detection.suppression import one_box_a_face
from facepin.engine.detection.verifier import (
    Fusion,
    Verdicts,
    VerifierSettings,
    log_odds,
    log_sizes,
)
from facepin.evaluation.boxes import match, score_boxes
from facepin.geometry import box_iou, box_sides
from facepin.media.images import load
from facepin.media.picture import Picture
from recipes.detection.photos import HELD_OUT

REFIT_WEIGHTS = 0.3, 0.5, 0.7, 0.9
# Against a weight of 1 on the search.
VERIFIER_WEIGHTS = 0.3, 0.45, 0.6, 0.8, 1.0, 1.4
LEAST_HEIGHTS = 55, 30, 10  # in pixels, roughly WIDER FACE's easy, medium and hard
# WIDER FACE's photos were chosen for their crowds. On other kinds a doubtful box is less often a
# face, and the networks are less often right, so the odds are lowered and drawn towards even.
_PRIOR_ODDS, _TEMPERATURE = 0.5, 1.5
_ZOOMS = 1.0, 0.7
_LEAST_SCORE = 0.02


class View(NamedTuple):
    found: Faces
    verdicts: Verdicts
    labels: np.ndarray
    counted: np.ndarray


def held_out_views(detector: CellDetector, pack: Path) -> Iterator[View]:
    for image in datasets.read(pack / "wider-train/labels.jsonl").images[:HELD_OUT]:
        boxes = np.array([face.box for face in image.faces])
        counted = np.array([not face.ignored for face in image.faces])
        for zoom in _ZOOMS:
            picture = Picture(
                cv2.resize(load(image.path).rgb, None, None, zoom, zoom, cv2.INTER_AREA)
            )
            if len(found := detector.search(picture, detector.smallest_face, _LEAST_SCORE)):
                verdicts = detector.verifier.judge(found.boxes, picture)
                yield View(found, verdicts, (boxes + 0.5) * zoom - 0.5, counted)


def refitted(view: View, settings: VerifierSettings, expected_logit: np.ndarray) -> tuple:
    """The boxes that survive NMS, and for each its search log odds, verifier logit and log size."""
    found, verdicts, searched = view.found, view.verdicts, log_odds(view.found.scores)
    in_doubt = (found.scores >= settings.min_score) & (found.scores < settings.max_score)
    boxes = found.boxes + settings.refit_weight * in_doubt[:, None] * (verdicts.boxes - found.boxes)
    logits = np.where(in_doubt, verdicts.logits, np.polyval(expected_logit, searched))
    kept = one_box_a_face(np.float32(boxes), np.float32(1 / (1 + np.exp(-(searched + logits) / 2))))
    return boxes[kept], np.column_stack([searched, logits, log_sizes(boxes)])[kept]


def mean_precision(views: list[View], rows: list[tuple], weights: np.ndarray) -> float:
    pairs = zip(views, rows, strict=True)
    matches = [match(boxes, features @ weights, view.labels) for view, (boxes, features) in pairs]
    levels = ([v.counted & (box_sides(v.labels)[:, 1] > h) for v in views] for h in LEAST_HEIGHTS)
    return np.mean([score_boxes(zip(matches, flags, strict=True)).ap for flags in levels])


def calibration(views: list[View], rows: list[tuple], weights: np.ndarray) -> np.ndarray:
    """The scale and bias that turn the weighted features into log odds of a face."""
    sums, hits = [], []
    for view, (boxes, features) in zip(views, rows, strict=True):
        overlaps = box_iou(boxes, view.labels)
        known = view.counted[overlaps.argmax(axis=1)] | (overlaps.max(axis=1) < 0.3)
        sums.append(features[known] @ weights)
        hits.append(overlaps[known].max(axis=1) >= 0.5)
    sums, hits = np.concatenate(sums), np.concatenate(hits)

    def loss(line: np.ndarray) -> float:
        logits = np.polyval(line, sums)
        return float((np.logaddexp(0, logits) - hits * logits).mean())

    return minimize(loss, [1, 0]).x


def fitted(detector: CellDetector, pack: Path, size_weights: tuple[float, ...]) -> VerifierSettings:
    views = list(held_out_views(detector, pack))
    searched = np.concatenate([log_odds(view.found.scores) for view in views])
    # Where the verifier is not asked, its answer is taken to be the usual one for that score.
    expected_logit = np.polyfit(searched, np.concatenate([v.verdicts.logits for v in views]), 1)
    trials = []
    for refit_weight in REFIT_WEIGHTS:
        settings = detector.verifier.settings._replace(refit_weight=refit_weight)
        rows = [refitted(view, settings, expected_logit) for view in views]
        for weights in map(np.array, product([1], VERIFIER_WEIGHTS, size_weights)):
            trials.append((mean_precision(views, rows, weights), settings, rows, weights))
    precision, settings, rows, weights = max(trials, key=lambda trial: trial[0])
    print(f"mean AP {precision:.2%}", flush=True)
    scale, bias = calibration(views, rows, weights)
    scale, bias = scale / _TEMPERATURE, (bias + np.log(_PRIOR_ODDS)) / _TEMPERATURE
    search, verifier, size = scale * weights
    slope, intercept = verifier * expected_logit
    fusions = (search, verifier, size, bias), (search + slope, 0, size, bias + intercept)
    in_doubt, beyond_doubt = (Fusion(*np.round(values, 3).tolist()) for values in fusions)
    return settings._replace(in_doubt=in_doubt, beyond_doubt=beyond_doubt)
