import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facepin
from facepin import FacepinError, Finder
from facepin.engine.catalogue import model_path
from facepin.media.images import encode

# Read off the portrait by eye: the pupils, the nose tip and the corners of the mouth.
FIVE = np.array([[222, 191], [303, 187], [266, 232], [231, 275], [301, 273]])
EYE_DISTANCE = 110


@pytest.fixture(scope="module")
def clean(finder, portrait):
    faces = finder.find(portrait)
    assert len(faces) == 1
    return faces


def gap(found, expected):
    """The mean error, as a fraction of the distance between the eyes' outer corners."""
    return np.linalg.norm(found - expected, axis=-1).mean() / EYE_DISTANCE


def moved(points, matrix):
    return points @ matrix[:, :2].T + matrix[:, 2]


@pytest.mark.parametrize("landmarker", ["fast", "accurate", None])
def test_points_lie_on_the_features(portrait, landmarker):
    faces = facepin.find(portrait, landmarker=landmarker)
    assert faces.landmarks.shape == (1, 68 if landmarker else 5, 2)
    assert gap(faces.five_points[0], FIVE) < 0.08
    assert 0.7 < faces.scores[0] <= 1


def test_several_faces_come_best_first(finder, portrait, astronaut):
    faces = finder.find(np.hstack([portrait[:512], astronaut]))
    assert sorted(faces.boxes[:, 0] > 512) == [False, True]
    assert faces.scores[0] >= faces.scores[1]


@pytest.mark.parametrize("side", [112, 640, 2000])
def test_a_face_that_fills_the_frame(finder, portrait, clean, side):
    tight = cv2.resize(portrait[110:340, 150:380], (side, side), interpolation=cv2.INTER_AREA)
    faces = finder.find(tight)
    assert len(faces) == 1
    assert gap(faces.landmarks * 230 / side + (150, 110), clean.landmarks) < 0.04


def test_a_mirrored_picture_gives_accurate_mirrored_points(portrait, clean):
    finder, (x0, y0, x1, y1) = Finder(landmarker="accurate"), clean.boxes[0]
    plain = finder.find(portrait, boxes=clean.boxes)
    flipped = finder.find(portrait[:, ::-1], boxes=[511 - x1, y0, 511 - x0, y1])
    back = flipped.landmarks[:, plain.scheme.mirror] * (-1, 1) + (511, 0)
    assert gap(back, plain.landmarks) < 0.003


def test_a_huge_and_a_small_face_in_24_megapixels(finder, portrait):
    photo = np.full((4000, 6000, 3), 90, np.uint8)
    photo[:4000, :4096] = cv2.resize(portrait, None, fx=8, fy=8)[:4000]
    photo[3000:3120, 5000:5102] = cv2.resize(portrait, (102, 120), interpolation=cv2.INTER_AREA)
    for image in (photo, encode(photo, "JPEG")):
        faces = finder.find(image)
        assert len(faces) == 2
        large, small = faces.five_points[np.argsort(faces.boxes[:, 0])]
        assert gap(large / 8, FIVE) < 0.08
        assert gap((small - (5000, 3000)) * 5, FIVE) < 0.1


@pytest.mark.parametrize("left", range(1700, 2000, 60))
def test_a_face_on_a_seam_between_tiles_is_found_once(portrait, left):
    strip = np.zeros((300, 4000, 3), np.uint8)
    strip[:, left : left + 256] = portrait[::2, ::2]
    assert len(facepin.find(strip, landmarker=None, min_face=8)) == 1


@pytest.mark.parametrize("degrees", range(0, 360, 15))
def test_points_follow_any_roll(finder, portrait, clean, degrees):
    matrix = cv2.getRotationMatrix2D((260, 250), degrees, 1)
    turned = cv2.warpAffine(portrait, matrix, (512, 600))
    faces = finder.find(turned)
    assert len(faces) == 1
    assert gap(faces.landmarks, moved(clean.landmarks, matrix)) < 0.03
    assert gap(finder.find(turned, boxes=faces.boxes).landmarks, faces.landmarks) < 0.03


@pytest.mark.parametrize("part", [np.s_[:, 228:], np.s_[:, :302], np.s_[172:], np.s_[:268]])
def test_a_face_partly_outside(finder, portrait, part):
    faces = finder.find(portrait[part])
    assert len(faces) == 1
    rows, columns = part if isinstance(part, tuple) else (part, slice(None))
    assert gap(faces.five_points[0] + (columns.start or 0, rows.start or 0), FIVE) < 0.15


def test_a_covered_mouth_lowers_its_confidence(finder, portrait, clean):
    covered = portrait.copy()
    covered[250:310, 205:325] = 70, 110, 160
    fall = (clean.confidence - finder.find(covered).confidence)[0]
    assert fall[48:].mean() > 0.1
    assert fall[48:].mean() > 3 * fall[36:48].mean()


@given(st.floats(-0.15, 0.15), st.floats(-0.15, 0.15), st.floats(0.85, 1.15))
def test_a_box_that_is_off_gives_the_same_points(finder, portrait, clean, x, y, scale):
    low, high = clean.boxes.reshape(2, 2)
    centre, half = (low + high) / 2 + (high - low) * (x, y), (high - low) * scale / 2
    faces = finder.find(portrait, boxes=[*(centre - half), *(centre + half)])
    assert gap(faces.landmarks, clean.landmarks) < 0.03  # the model's own error


def test_given_boxes_keep_their_order_and_are_scored(finder, portrait, clean):
    boxes = [[20, 450, 140, 590], clean.boxes[0].tolist()]
    faces = finder.find(portrait, boxes=boxes)
    assert faces.boxes.tolist() == boxes
    assert faces.scores[0] < 0.5 < faces.scores[1]
    assert finder.find(portrait, boxes=[]).landmarks.shape == (0, 68, 2)


@pytest.mark.parametrize("boxes", [[[1, 2, 3]], [[50, 50, 20, 80]], [[0, 0, np.nan, 9]], "abc"])
def test_bad_boxes_are_refused(finder, portrait, boxes):
    with pytest.raises(FacepinError, match=r"\(N, 4\)"):
        finder.find(portrait, boxes=boxes)


@pytest.mark.parametrize("shape", [(1, 1), (8, 800), (800, 8), (1, 5000), (480, 640)])
@pytest.mark.parametrize("value", [0, 128, 255])
def test_blank_pictures_have_no_faces(finder, shape, value):
    faces = finder.find(np.full((*shape, 3), value, np.uint8))
    assert faces.boxes.shape == (0, 4)
    assert faces.landmarks.shape == (0, 68, 2)


def test_threads_and_pickling(finder, portrait, astronaut):
    images = [portrait, astronaut] * 16
    expected = [finder.find(image).to_records() for image in images]
    shared = pickle.loads(pickle.dumps(Finder()))
    with ThreadPoolExecutor(8) as pool:
        assert [faces.to_records() for faces in pool.map(shared.find, images)] == expected


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_processes(portrait, method):
    expected = facepin.find(portrait).to_records()  # a forked child inherits this finder
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(facepin.find, [portrait] * 4).get(timeout=120)
    assert [faces.to_records() for faces in results] == [expected] * 4


MEMORY = """
import resource, numpy as np, facepin
finder, random = facepin.Finder(threads=1), np.random.default_rng(0)
canvas = np.zeros((700, 700, 3), np.uint8)
for call in range(2000):
    finder.find(canvas[: random.integers(30, 700), : random.integers(30, 700)])
    if call in (200, 1999):
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_memory_stays_flat():
    early, late = map(int, subprocess.check_output([sys.executable, "-c", MEMORY]).split())
    assert late < 1.05 * early


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"detector": "fats"}, "one of accurate, fast"),
        ({"detector": model_path("landmarker", "fast")}, "not a detector"),
        ({"device": "cuda"}, "onnxruntime-gpu"),
        ({"device": "tpu"}, "unknown device"),
        ({"min_face": 0}, "min_face"),
        ({"threshold": 50}, "threshold"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_settings_say_what_to_do(settings, said):
    with pytest.raises(FacepinError, match=said):
        Finder(**settings)


def test_a_truncated_model_says_what_to_do(tmp_path):
    path = shutil.copy(model_path("landmarker", "fast"), tmp_path / "cut.onnx")
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(FacepinError, match=r"cut\.onnx.*again"):
        Finder(landmarker=path)
