"""Debevec's experiments, and his closing question."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from facepin.classic.debevec import PORTRAIT, DebevecLandmarker, draw_maps, largest_blob, log_polar
from facepin.classic.debevec.training import RECIPES, Recipe, train
from facepin.classic.keypoint_cnns.data import Example, Split
from facepin.classic.keypoint_cnns.perturbations import PERTURBATIONS
from facepin.engine.model_file import ModelFile
from facepin.evaluation.landmarks import point_errors
from facepin.geometry import Doubles, Floats, Pixels, Similarity, to_complex
from facepin.reports import Report
from facepin.schemes.features import FEATURES
from facepin.training.curves import loss_curves
from facepin.training.loop import History

ON_THE_FEATURE = 0.25  # eye distances: about half an eye's width, or half the mouth's height
_PERTURBED = {
    "30% noise": ("noise", 30),
    "mirror": ("mirror", 1),
    "half size": ("size", 0.5),
    "30 degrees": ("rotation", 30),
    "60 degrees": ("rotation", 60),
}
_HEADER = ("right eye", "left eye", "nose", "mouth", "all four", "median error", "black area")


class Portrait(NamedTuple):
    """A (128, 96) grey portrait, and its (4, 2) labelled points."""

    grey: Pixels
    features: Floats


class Score(NamedTuple):
    """How a network did on N portraits."""

    errors: Doubles
    """(N, 4): from the largest blob to the feature, in eye distances."""
    black: float
    """The share of the maps that is above 0.5."""

    @property
    def hits(self) -> np.ndarray:
        """(N, 4): whether each feature was found."""
        return self.errors < ON_THE_FEATURE

    def cells(self) -> list[str]:
        """A row of the report's tables."""
        shares = *self.hits.mean(axis=0), self.hits.all(axis=1).mean()
        median = np.median(self.errors.mean(axis=1))
        return [*(f"{share:.0%}" for share in shares), f"{median:.3f}", f"{self.black:.1%}"]


def portrait(face: Example, frame: Similarity | None = None) -> Portrait:
    """Cut in `frame`, or else in the face's own."""
    frame = frame or face.frame
    points = PORTRAIT.to_picture(frame).inverse().apply(face.features)[0]
    return Portrait(PORTRAIT.cut(face.picture, frame)[0], points)


def score(landmarker: DebevecLandmarker, portraits: Sequence[Portrait]) -> Score:
    """The paper's criterion: the whole map counts, with no hint of where the face is."""
    errors, black = [], []
    for grey, truth in portraits:
        maps = landmarker.response_maps(grey)
        found = [largest_blob(response)[:2] for response in maps]
        errors.append(point_errors(found, truth, np.linalg.norm(truth[1] - truth[0])))
        black.append((maps > 0.5).mean())
    return Score(np.array(errors), float(np.mean(black)))


def study(
    data: Split, other: Sequence[Example], varied: Sequence[Example], models: Path, effort: float
) -> Report:
    """`other` is another collection to test on, and `varied` one to train on; both may be empty."""
    report = Report("Debevec's log-polar feature locator")
    report.paragraph(
        f"{len(data.train)} faces train, {len(data.validation)} validate and {len(data.test)} "
        f"test. A feature is found if its map's largest blob is centred within {ON_THE_FEATURE} "
        "eye distances of it. Maps show 1 as black, in the order right eye (on the left of the "
        "picture), left eye, nose, mouth."
    )
    frontal_faces = [face for face in data.test if face.frontal] or data.test
    frontal = [portrait(face) for face in frontal_faces]
    _log_polar_maps(report, portrait(data.train[0]))

    histories: dict[str, History] = {}

    def trained(name: str, recipe: Recipe, faces: Split = data) -> DebevecLandmarker:
        path = models / f"debevec-{name}.onnx"
        histories[name] = train(faces, recipe.with_effort(effort), path)
        return DebevecLandmarker(ModelFile(path, threads=1))

    by_negatives = {
        count: trained(f"paper-{count}", replace(RECIPES["paper"], negatives=count))
        for count in (0, 4, 8, 12)
    }
    nets = {"paper": by_negatives[12], "improved": trained("improved", RECIPES["improved"])}
    report.heading("Training")
    for name, loss in (("paper-12", "squared error"), ("improved", "cross-entropy")):
        report.plot(loss_curves(histories[name], "validation loss"), f"{name}: {loss}")

    report.heading("Negative examples")
    _compare(report, [(f"{n} negatives", net, frontal) for n, net in by_negatives.items()])

    report.heading("Changed portraits")
    sets = {"frontal": frontal, "all poses": [portrait(face) for face in data.test]}
    sets |= {name: _perturbed(frontal, *how) for name, how in _PERTURBED.items()}
    if other:
        sets["another collection"] = [portrait(face) for face in other]
    else:
        report.paragraph("Give --other LABELS to try faces from another collection.")
    _compare(report, [(f"{s}, {n}", nets[n], sets[s]) for s in sets for n in nets])

    report.heading("Does a larger network, shown varied lighting and scale, work on any photo?")
    large = RECIPES["large"]
    small = replace(large, cells=8, hidden=(10,))
    nets["small, varied"] = trained("small-varied", small)
    nets["large, varied"] = trained("large-varied", large)
    if varied:
        # Repeated, so that a small first collection is not drowned by a large second one.
        own = data.train * max(1, len(varied) // (3 * len(data.train)))
        both = data._replace(train=[*own, *varied])
        nets["small, varied, both collections"] = trained("small-both", small, both)
        nets["large, varied, both collections"] = trained("large-both", large, both)
    _closing_question(report, nets, sets, _scattered(other or data.test))
    return report


def _log_polar_maps(report: Report, shown: Portrait) -> None:
    report.heading("What the network sees")
    marked = np.dstack([shown.grey.repeat(2, 0).repeat(2, 1)] * 3)
    for x, y in (2 * shown.features + 1).astype(int).tolist():
        cv2.circle(marked, (x, y), 2, (60, 255, 120), cv2.FILLED)
    report.picture(marked, "A training portrait and its labels")
    maps = log_polar.sample(shown.grey.astype(np.float32), shown.features)
    inputs = log_polar.averaged(maps, 8).reshape(-1, 8, 8)
    for name, fine, coarse in zip(FEATURES.points, maps, inputs, strict=True):
        pair = np.vstack([np.kron(fine, np.ones((4, 4))), np.kron(coarse, np.ones((16, 16)))])
        report.picture(pair.astype(np.uint8), f"{name}: rings across, angles down; then averaged")


def _compare(
    report: Report, trials: Sequence[tuple[str, DebevecLandmarker, Sequence[Portrait]]]
) -> None:
    report.table(
        ["", *_HEADER], [[name, *score(net, shown).cells()] for name, net, shown in trials]
    )
    for name, net, shown in trials:
        report.picture(draw_maps(shown[0].grey, net.response_maps(shown[0].grey), zoom=1), name)


def _perturbed(portraits: Sequence[Portrait], name: str, strength: float) -> list[Portrait]:
    rng = np.random.default_rng(0)
    order = list(FEATURES.mirror or ()) if name == "mirror" else slice(None)
    changed = (PERTURBATIONS[name].apply(*shown, strength, rng) for shown in portraits)
    return [Portrait(grey, points[order]) for grey, points in changed]


def _scattered(faces: Sequence[Example]) -> list[Portrait]:
    """Each face as tilted as it was, off centre, at 0.5 to 1.4 times the usual size."""
    rng, portraits = np.random.default_rng(0), []
    for face in faces:
        axes = (face.frame.sizes / 2 ** rng.uniform(-1, 0.5)).astype(np.complex64)
        shift = to_complex(rng.uniform(-0.3, 0.3, 2))
        portraits.append(portrait(face, Similarity(face.frame.centres + axes * shift, axes)))
    return portraits


def _closing_question(
    report: Report,
    nets: dict[str, DebevecLandmarker],
    sets: dict[str, list[Portrait]],
    scattered: list[Portrait],
) -> None:
    names = [name for name in ("all poses", "half size", "another collection") if name in sets]
    columns = {name: sets[name] for name in names} | {"any size and place": scattered}
    hits = {n: [score(net, shown).hits for shown in columns.values()] for n, net in nets.items()}
    report.paragraph(
        'The share of features found, and of faces with all four found. "Small" is 64-10-4 and '
        '"large" 256-64-32-4. The last column has the faces of the other collection, if given, '
        "tilted as they were, off centre, at 0.5 to 1.4 times the usual size."
    )
    rows = [
        [name, *(f"{found.mean():.0%} / {found.all(axis=1).mean():.0%}" for found in row)]
        for name, row in hits.items()
    ]
    report.table(["", *columns], rows)
    best = max(hits, key=lambda name: hits[name][-1].mean())
    report.paragraph(
        f"At any size and place the best network ({best}) finds {hits[best][-1].mean():.0%} of "
        f"the features, against {hits['paper'][-1].mean():.0%} for the paper's."
    )
    for grey, _ in scattered[:: max(1, len(scattered) // 4)][:4]:
        for name in ("paper", best):
            report.picture(draw_maps(grey, nets[name].response_maps(grey), zoom=1), name)
