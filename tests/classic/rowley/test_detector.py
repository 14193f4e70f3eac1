import json
import pickle
import tracemalloc

import numpy as np
import pytest

import facepin
from facepin.classic.rowley import RowleyDetector
from facepin.classic.rowley.pyramid import grey
from facepin.engine.catalogue import model_path
from facepin.engine.model_file import ModelFile
from facepin.geometry import Similarity
from facepin.media.images import save
from facepin.media.picture import Picture, resize

both = pytest.mark.parametrize("name", ["rowley", "rowley-fast"])
NOSE = np.array([112, 63])


@pytest.fixture(scope="module")
def photo(astronaut):
    return resize(astronaut, 256, 256)


def find(detector, image, **settings):
    return facepin.Finder(detector, None, threads=1, **settings).find(image)


def assert_holds_the_nose(box):
    assert (box[:2] < NOSE - 12).all()
    assert (box[2:] > NOSE + 12).all()
    assert 35 < box[2] - box[0] < 62


@both
def test_the_face_is_found_once(name, photo):
    (face,) = find(name, photo)
    assert_holds_the_nose(face.box)
    assert 0.5 < face.score <= 1


@both
def test_a_box_gives_the_landmarker_a_fair_frame(name, photo, finder):
    settled = finder.find_with_frames(Picture(photo))[1][:1]
    frame = Similarity.from_boxes(find(name, photo).boxes)
    assert abs(frame.centres - settled.centres).item() < 0.15 * settled.sizes.item()
    assert (frame.sizes / settled.sizes).item() == pytest.approx(1, abs=0.2)


@both
def test_a_face_that_fills_the_frame_is_found(name, astronaut):
    assert len(find(name, resize(astronaut[62:176, 168:282], 112, 112))) == 1


@pytest.mark.parametrize(
    "choices",
    [
        {"networks": (2,), "distance": 2, "count": 1},
        {"networks": (0, 2), "arbitration": "or", "arbitration_distance": 1},
        *(
            {"networks": (0, 1, 2), "arbitration": name, "distance": 2, "count": 1}
            for name in ("vote", "perceptron", "hidden", "two-hidden")
        ),
    ],
)
@both
def test_each_system_ranks_the_face_first(name, choices, photo):
    assert_holds_the_nose(find(RowleyDetector.load(name, **choices), photo).boxes[0])


def test_without_merging_a_face_is_found_many_times(photo):
    unmerged = RowleyDetector.load(distance=0, count=1, overlap_elimination=False)
    assert len(find(unmerged, photo)) > 3


def test_a_threshold_only_cuts_the_ranking_short(photo):
    everything, sure = (find("rowley", photo, threshold=t) for t in (0, 0.5))
    assert 1 == len(sure) <= len(everything) < 40
    assert (np.diff(everything.scores) <= 0).all()
    np.testing.assert_array_equal(everything.boxes[:1], sure.boxes)


def test_min_face_sets_the_first_level(photo):
    assert_holds_the_nose(find("rowley", photo, min_face=36).boxes[0])
    assert len(find("rowley", photo, min_face=80)) == 0
    tiny = resize(photo, 64, 64)
    assert len(find("rowley", tiny)) == 0
    assert_holds_the_nose(find("rowley", tiny, min_face=10).boxes[0] * 4 + 1.5)


def test_skin_tones_restrict_the_search_only_on_request(photo):
    on_skin = RowleyDetector.load("rowley-fast", skin=True)
    assert_holds_the_nose(find(on_skin, photo).boxes[0])
    assert len(find(on_skin, grey(photo))) == 0
    assert len(find("rowley-fast", grey(photo))) == 1


@both
@pytest.mark.parametrize("shape", [(1, 1), (8, 800), (20, 20), (64, 64)])
def test_blank_and_tiny_pictures_have_no_faces(name, shape):
    assert find(name, np.zeros(shape, np.uint8)).boxes.shape == (0, 4)


def test_memory_does_not_follow_the_windows():
    finder = facepin.Finder("rowley", None)
    finder.find(np.zeros((30, 30, 3), np.uint8))
    peaks = []
    for side in (300, 600):
        blank = np.zeros((side, side, 3), np.uint8)
        tracemalloc.start()
        finder.find(blank)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    more_windows = 3.2 * (600**2 - 300**2)
    assert peaks[1] - peaks[0] < 2 * more_windows  # the pyramid's own pixels, and no more


def test_choices_survive_pickling(photo):
    detector = RowleyDetector.load("rowley-fast", networks=(1,))
    copy = pickle.loads(pickle.dumps(detector))
    np.testing.assert_array_equal(find(copy, photo).scores, find(detector, photo).scores)
    assert copy.system.networks == (1,)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"networks": ()}, "some of 0, 1 and 2"),
        ({"networks": 2}, "some of 0, 1 and 2"),
        ({"networks": (0, 3)}, "some of 0, 1 and 2"),
        ({"networks": (0, 1), "arbitration": "vote"}, "needs networks"),
        ({"arbitration": "xor"}, "arbitration is one of"),
        ({"distance": -1}, "distance must be"),
        ({"distance": 0, "count": 2}, "fit in a cube"),
        ({"skin": True}, "rowley-fast only"),
    ],
)
def test_impossible_choices_are_refused(choices, message):
    with pytest.raises(facepin.FacepinError, match=message):
        RowleyDetector.load(**choices)


def test_another_kind_of_model_is_refused():
    with pytest.raises(facepin.FacepinError, match="not a model of `facepin train rowley`"):
        RowleyDetector(ModelFile(model_path("detector", "fast")))


def test_an_enlargement_past_the_pixel_limit_is_refused():
    with pytest.raises(facepin.FacepinError, match="would enlarge"):
        find("rowley", np.zeros((4000, 4000), np.uint8), min_face=4)


def test_the_command_finds_a_face_and_its_points(cli, photo, tmp_path):
    save(tmp_path / "a.png", photo)
    result = cli("find", tmp_path / "a.png", "--detector", "rowley-fast")
    nose = json.loads(result.stdout)["faces"][0]["landmarks"][30]
    assert np.abs(nose - NOSE).max() < 6
