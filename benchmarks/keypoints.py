"""The papers' landmarkers against their targets, and the robustness of every shipped one."""

import cv2
import numpy as np
from common import arguments, processor, publish, side_by_side

import facepin
from facepin.classic.debevec import log_polar
from facepin.classic.debevec import study as debevec
from facepin.classic.keypoint_cnns import robustness
from facepin.classic.keypoint_cnns.data import read_test
from facepin.engine import catalogue
from facepin.engine.loading import load_model
from facepin.evaluation.landmarks import nearest, nme
from facepin.media.images import load
from facepin.schemes.features import features

CONDITIONS = [
    ("noise", 30),
    ("mirror", 1),
    ("size", 0.5),
    ("size", 1.4),
    ("rotation", 30),
    ("rotation", 60),
    ("rotation", 180),
    ("blur", 4),
    ("JPEG", 10),
    ("darkness", 5),
    ("occlusion", 40),
    ("occlusion", 60),
]


def through_finder(name, faces):
    """Each photo's error in eye distances; infinite if no face is found."""
    finder, errors = facepin.Finder(landmarker=name, threads=1), []
    for face in faces:
        found = finder.find(face.path)
        points, truth = found.landmarks, face.points
        if found.scheme.points != face.scheme.points:
            points = np.reshape([features(each, found.scheme) for each in points], (-1, 4, 2))
            truth = face.features
        best = nearest(points, truth)
        errors.append(np.inf if best is None else nme(points[best], truth, face.eye_distance))
    return np.array(errors)


def accuracy_rows(name, sets, landmarker, scene):
    def locate(picture):
        return landmarker.locate(picture, robustness.MIDDLE)

    milliseconds = side_by_side({name: locate}, [load(scene.pixels)] * 100)[name]
    size = catalogue.model_path("landmarker", name).stat().st_size
    imm, wild = (through_finder(name, faces) for faces in sets)
    errors = (f"{error:.3f}" for error in (np.median(imm), imm.max(), np.median(wild)))
    return [f"`{name}`", *errors, f"{size / 1000:.0f} kB", f"{milliseconds:.2f} ms"]


def response_map_rows(landmarker, faces):
    portraits = [debevec.portrait(face) for face in faces if face.frontal]
    pixels = np.indices((128, 96))[::-1].reshape(2, -1).T

    def pixel_by_pixel(grey):
        maps = log_polar.sample(log_polar.standardised(grey), pixels)
        return landmarker.file.run(log_polar.averaged(maps, 8))[0]

    calls = {"correlated": landmarker.response_maps, "sampled": pixel_by_pixel}
    times = side_by_side(calls, [portrait.grey for portrait in portraits[:8]])
    hits = debevec.score(landmarker, portraits).hits.all(axis=1)
    return [
        ["Frontal test portraits with all four features found", f"{hits.sum()} of {len(hits)}"],
        ["Four maps as ten correlations", f"{times['correlated']:.2f} ms"],
        ["Four maps sampled pixel by pixel", f"{times['sampled']:.0f} ms"],
        ["Ratio", f"{times['sampled'] / times['correlated']:.0f}x"],
        ["One thread of", processor()],
    ]


def main():
    data = arguments(__doc__).parse_args().data
    cv2.setNumThreads(1)
    sets = imm, wild = read_test(data / "imm"), read_test(data / "300w-common")
    names = catalogue.shipped_names("landmarker")
    landmarkers = {name: load_model("landmarker", name, 1, "cpu") for name in names}
    scenes = robustness.stage(imm, len(imm), threads=1)

    header = ["", "IMM, median", "IMM, worst", "`300w-common`, median", "File", "One face"]
    for page, shown in (("debevec.md", ["debevec"]), ("keypoint-cnns.md", ["nose", "imm58"])):
        rows = [accuracy_rows(name, sets, landmarkers[name], scenes[0]) for name in shown]
        publish(page, "finder", header, rows)
    publish("debevec.md", "maps", ["", "Measured"], response_map_rows(landmarkers["debevec"], imm))

    staged = {"imm": (scenes, imm), "300w": (robustness.stage(wild, 100, threads=1), wild)}
    for table, (shown, faces) in staged.items():
        results = {
            f"`{name}`": robustness.measure(landmarker, shown, faces[0].scheme, CONDITIONS)
            for name, landmarker in landmarkers.items()
        }
        publish("robustness.md", table, ["", *results], robustness.table(results, CONDITIONS))


if __name__ == "__main__":
    main()
