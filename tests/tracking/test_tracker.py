import cv2
import numpy as np
import pytest

import facepin
from facepin import FacepinError, Faces, Tracker
from facepin.tracking.shots import Change, CutDetector
from facepin.tracking.transitions import TransitionDetector

RATE = 30


@pytest.fixture(scope="module")
def heads(portrait, astronaut):
    """Two heads of 120 x 140 pixels."""
    parts = portrait[70:378, 132:396], astronaut[25:200, 150:300]
    return [cv2.resize(part, (120, 140), interpolation=cv2.INTER_AREA) for part in parts]


def stage(*placed, ground=110):
    """Each (head, x) is put in front of the ones before."""
    pixels = np.full((240, 800, 3), ground, np.uint8)
    for head, x in placed:
        pixels[50:190, 150 + x : 270 + x] = head
    return pixels[:, 150:650]


def run(finder, frames, rate=RATE):
    tracker = Tracker(finder)
    return [tracker.update(frame, i / rate) for i, frame in enumerate(frames)]


def ids_from_left(faces):
    return faces.ids[faces.boxes[:, 0].argsort()].tolist()


def noisy(pixels, count):
    noise = np.random.default_rng(0).normal(0, 5, (count, *pixels.shape))
    return list((pixels + noise).clip(0, 255).astype(np.uint8))


def nme(found, truth):
    return (
        100 * np.linalg.norm(found - truth, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])
    )


def test_the_first_frame_is_as_find_gives_it(finder, portrait):
    tracked, found = Tracker(finder).update(portrait[..., ::-1], bgr=True), finder.find(portrait)
    assert tracked.ids.tolist() == [0]
    assert tracked.boxes == pytest.approx(found.boxes, abs=0.01)
    assert tracked.landmarks == pytest.approx(found.landmarks, abs=0.01)


def test_every_still_face_is_steadier_than_find(finder, heads):
    frames = noisy(stage((heads[0], 60), (heads[1], 300)), 45)

    def shake(results):
        points = np.array([faces.landmarks[faces.boxes[:, 0].argsort()] for faces in results[15:]])
        return np.linalg.norm(np.diff(points, axis=0), axis=-1).mean(axis=(0, 2))

    ratios = shake([finder.find(frame) for frame in frames]) / shake(run(finder, frames))
    assert len(ratios) == 2
    assert ratios.min() > 3


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_a_jump_is_followed_at_once(finder, heads, rate):
    frames = [stage((heads[0], x), (heads[1], x + 200)) for x in [60] * 6 + [100] * 3]
    results = run(finder, frames, rate)
    assert [ids_from_left(faces) for faces in results] == [ids_from_left(results[0])] * 9
    before, after = (faces.landmarks[faces.ids.argsort()] for faces in (results[5], results[8]))
    assert (
        max(nme(new, old + np.array([40, 0])) for old, new in zip(before, after, strict=True)) < 3
    )


def test_smoothing_can_be_turned_off(finder, heads):
    frames = noisy(stage((heads[0], 200)), 30)

    def shake(smooth):
        tracker = Tracker(finder, smooth=smooth)
        points = [tracker.update(frame, i / RATE).landmarks for i, frame in enumerate(frames)]
        return np.abs(np.diff(points[10:], axis=0)).mean()

    assert shake(smooth=False) > 3 * shake(smooth=True)


@pytest.mark.parametrize(("speed", "runs"), [(0, 2), (0.5, 4)])
def test_the_detector_runs_only_now_and_then(portrait, speed, runs):
    finder, calls = facepin.Finder(threads=1), []
    detect = finder.detector.detect
    finder.detector.detect = lambda *arguments: calls.append(1) or detect(*arguments)
    frames = [np.roll(portrait, int(speed * i), axis=0) for i in range(55)]
    assert [len(faces) for faces in run(finder, frames)] == [1] * 55
    assert runs <= len(calls) <= 2 * runs - 1


@pytest.mark.parametrize("front", [0, 1])
@pytest.mark.parametrize("speed", [3, 6, 14])
def test_ids_stay_with_faces_that_cross(finder, heads, speed, front):
    frames = [stage((heads[1 - front], x), (heads[front], 380 - x)) for x in range(60, 320, speed)]
    results = run(finder, frames)
    assert len(results[0]) == 2
    assert ids_from_left(results[-1]) == ids_from_left(results[0])[::-1]


@pytest.mark.parametrize(("hidden", "kept"), [(2, True), (20, True), (90, False)])
def test_an_id_outlasts_a_brief_absence(finder, heads, hidden, kept):
    shown, covered = stage((heads[0], 200)), stage((heads[0] * 0, 200))
    results = run(finder, [shown] * 3 + [covered] * hidden + [shown])
    assert [len(faces) for faces in results] == [1] * 3 + [0] * hidden + [1]
    assert (results[-1].ids == results[0].ids) == kept


def test_an_id_outlasts_a_covered_mouth(finder, heads):
    covered = heads[0].copy()
    covered[85:125, 30:90] = 200
    results = run(
        finder, [stage((head, 200)) for head in [heads[0]] * 3 + [covered] * 3 + [heads[0]]]
    )
    assert {id for faces in results for id in faces.ids} == {0}
    assert len(results[-1]) == 1


@pytest.mark.parametrize("hidden", [0, 3])
def test_another_face_in_the_same_place_gets_another_id(finder, heads, hidden):
    results = run(
        finder, [stage((heads[0], 200))] * 3 + [stage()] * hidden + [stage((heads[1], 200))]
    )
    assert (results[0].ids.tolist(), results[-1].ids.tolist()) == ([0], [1])


@pytest.mark.parametrize("speed", [2, 4, 8])
def test_a_head_that_has_no_id_yet_does_not_carry_one_off(finder, heads, speed):
    tracker = Tracker(finder, detect_every=100)
    for i, x in enumerate(range(-120, 320, speed)):
        faces = tracker.update(stage((heads[0], 150), (heads[1], x)), i / RATE)
    assert faces.boxes[:, 0].max() > 300
    assert faces.ids[faces.boxes[:, 0].argmax()] != 0


def mixed(first, second, count, mix):
    """Ten frames of each, and `count` between."""
    shares = np.linspace(0, 1, count + 2)[1:-1]
    between = [mix(first, second, share).astype(np.uint8) for share in shares]
    return [first] * 10 + between + [second] * 10


def dissolve(first, second, share):
    return (1 - share) * first + share * second


def wipe(first, second, share):
    return np.where(np.arange(first.shape[1])[:, None] < share * first.shape[1], second, first)


def fade(first, second, share):
    return (first if share < 0.5 else second) * max(0, 2.2 * abs(share - 0.5) - 0.1)


@pytest.mark.parametrize("count", [2, 3, 4, 6, 15, 45])
def test_no_id_survives_a_dissolve_within_one_studio(finder, heads, count):
    results = run(finder, mixed(stage((heads[0], 200)), stage((heads[1], 200)), count, dissolve))
    ids = [faces.ids.tolist() for faces in results]
    assert ids[:10] == [[0]] * 10
    assert ids[-10:] == [ids[-1]] * 10
    assert ids[-1] not in ([], [0])


@pytest.mark.parametrize("mix", [dissolve, wipe, fade])
@pytest.mark.parametrize("count", [9, 30])
def test_no_id_survives_a_gradual_change_of_scene(finder, portrait, astronaut, mix, count):
    first = cv2.resize(portrait, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)[45:245]
    second = astronaut[50:250, 92:348]
    results = run(finder, mixed(first, second, count, mix))
    assert results[0].ids.tolist() == [0]
    assert len(results[-1]) == 1
    assert results[-1].ids[0] != 0


@pytest.mark.parametrize("count", [0, 15])
def test_a_change_of_light_keeps_the_id(finder, portrait, count):
    lamp = (portrait * np.linspace(0.25, 0.7, 512)[:, None] * [1, 0.9, 0.7]).astype(np.uint8)
    results = run(finder, mixed(portrait, lamp, count, dissolve))
    assert [faces.ids.tolist() for faces in results] == [[0]] * len(results)


def test_a_quick_blurred_turn_keeps_the_id(finder, portrait):
    y, x = np.indices((600, 512), np.float32)
    bulge = np.exp(-(((x - 262) / 90) ** 2) - ((y - 220) / 170) ** 2)
    frames, before = [], 0
    for shift in (0, 0, 0, 10, 30, 50, 55, 35, 5, -25, -50, -55, -55):
        turned = cv2.remap(portrait, x - shift * bulge, y, cv2.INTER_LINEAR)
        frames.append(cv2.blur(turned, (1 + abs(shift - before), 1)))
        before = shift
    assert [faces.ids.tolist() for faces in run(finder, frames, 15)] == [[0]] * len(frames)


def test_a_cut_between_two_scenes_on_black_is_noticed(portrait, astronaut):
    first, second = np.zeros((2, 480, 640, 3), np.uint8)
    first[:, :120], second[:, 320:] = portrait[:480, 200:320], astronaut[:480, 100:420]
    cuts = CutDetector()
    assert [cuts.compare(frame) for frame in (first, first, second)][1:] == [
        Change.STEADY,
        Change.CUT,
    ]


@pytest.mark.parametrize("mix", [dissolve, wipe, None])
def test_a_transition_is_noticed_without_following_heads(portrait, astronaut, mix):
    pan = [astronaut[:400, 3 * i : 3 * i + 400] for i in range(35)]
    frames = mixed(portrait[:400, :400], pan[0], 15, mix) if mix else pan
    cuts, transitions, noticed = CutDetector(), TransitionDetector(), []
    for i, frame in enumerate(frames):
        cuts.compare(frame)
        transitions.update(cuts.samples, i / RATE, urgent=False)
        noticed.append(transitions.has_wiped() or transitions.has_dissolved())
    assert not any(noticed[:10])
    assert any(noticed) == bool(mix)


def test_a_cut_in_dim_footage_is_noticed(portrait, astronaut):
    cuts = CutDetector()
    changes = [cuts.compare(photo[:500, :500] // 10) for photo in (portrait, portrait, astronaut)]
    assert changes[1:] == [Change.STEADY, Change.CUT]


@pytest.mark.parametrize(
    ("score", "lasts", "reported"), [(0.6, 1, 0), (0.6, 4, 0), (0.6, 12, 7), (0.9, 12, 12)]
)
def test_a_doubtful_face_gets_an_id_only_if_it_lasts(portrait, score, lasts, reported):
    class Flickering:
        smallest_face, calls = 20, 0

        def detect(self, picture, min_face, threshold):
            self.calls += 1
            faces = Faces.from_boxes([[175, 110, 355, 340]], [score])
            return faces if 2 < self.calls <= 2 + lasts else faces[:0]

    results = run(facepin.Finder(Flickering(), None), [portrait] * 20, rate=24)
    assert [id for faces in results for id in faces.ids] == [0] * reported


def test_flicker_is_no_cut(finder, portrait):
    frames = [cv2.convertScaleAbs(portrait, alpha=gain) for gain in (1, 1, 0.8, 1, 0.8)]
    assert [faces.ids.tolist() for faces in run(finder, frames)] == [[0]] * 5


def test_no_id_survives_a_cut(finder, heads):
    shots = [stage((heads[0], 200), ground=ground) for ground in (110, 110, 30, 30, 110)]
    shots.append(shots[-1][:, :400])
    assert [faces.ids.tolist() for faces in run(finder, shots)] == [[0], [0], [1], [1], [2], [3]]


def test_a_pan_is_no_cut(astronaut, portrait):
    cuts = CutDetector()
    frames = [astronaut[:300, x : x + 400] for x in (0, 0, 40, 100)] + [portrait[:300, :400]]
    changes = [cuts.compare(np.ascontiguousarray(frame)) for frame in frames]
    assert changes[1:3] == [Change.STEADY, Change.JOLT]
    assert [change is Change.CUT for change in changes] == [True, False, False, False, True]


def test_a_face_that_walks_in_is_picked_up(finder, heads):
    results = run(finder, [stage((heads[0], 300), (heads[1], x)) for x in range(-120, 100, 5)])
    assert [ids_from_left(faces)[-1] for faces in results] == [0] * len(results)
    assert [len(faces) for faces in results[-6:]] == [2] * 6


def test_a_face_is_followed_all_the_way_round(finder, portrait):
    turns = (cv2.getRotationMatrix2D((260, 230), angle, 1) for angle in range(0, 361, 6))
    results = run(finder, [cv2.warpAffine(portrait, turn, (512, 460)) for turn in turns])
    rolls = np.unwrap([faces[faces.ids == 0].pose[0, 2] for faces in results], period=360)
    assert rolls - rolls[0] == pytest.approx(range(0, -361, -6), abs=5)


class WithoutFaceScore:
    def __init__(self, landmarker):
        self.scheme, self._landmarker = landmarker.scheme, landmarker

    def locate(self, picture, frames):
        return self._landmarker.locate(picture, frames)._replace(frames=frames, face_scores=None)


@pytest.mark.parametrize("points", [5, 68])
def test_without_a_face_score_the_detector_does_the_following(finder, heads, points):
    landmarker = WithoutFaceScore(finder.landmarker) if points == 68 else None
    frames = [stage((heads[0], x)) for x in range(100, 160, 6)]
    *results, empty = run(facepin.Finder(landmarker=landmarker, threads=1), [*frames, stage()])
    assert [faces.ids.tolist() for faces in results] == [[0]] * 10
    assert (results[-1].landmarks - results[0].landmarks)[..., 0].mean() == pytest.approx(
        54, abs=12
    )
    assert (empty.landmarks.shape, empty.ids.shape) == ((0, points, 2), (0,))


def test_odd_times(finder, portrait):
    tracker = Tracker(finder)
    ids = [tracker.update(portrait, seconds).ids.tolist() for seconds in (5, 5, 60, 0, 0.1)]
    assert ids == [[0], [0], [0], [1], [1]]
    for seconds in (float("nan"), "now"):
        with pytest.raises(FacepinError, match="seconds must"):
            tracker.update(portrait, seconds)


def test_changing_a_result_does_not_move_the_track(finder, portrait):
    tracker = Tracker(finder)
    first = tracker.update(portrait, 0)
    points = first.landmarks.copy()
    first.landmarks[:] = 0
    assert nme(tracker.update(portrait, 0.03).landmarks[0], points[0]) < 2
