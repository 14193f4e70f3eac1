"""What the labelling page offers, proposes and saves."""

import json
import shutil
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from facepin import Scheme
from facepin.datasets import read
from facepin.errors import LabelError
from facepin.pages.endpoints import ConflictError
from facepin.pages.labelling.proposer import Proposer
from facepin.pages.labelling.transfer import transfer_points

FACE = {"box": [100, 100, 200, 200], "landmarks": [[150, 110], [150, 195]]}
TWO = Scheme.from_dict({"name": "two", "points": ["brow", "chin"], "mirror": []})


def ids(session):
    return {photo.name: key for key, photo in session.folder.photos.items()}


def label(session, name, *faces):
    key = ids(session)[name]
    return session.save(key, session.open(key)["version"], [dict(face) for face in faces], True)


def to_do(session):
    return [row["name"] for row in session.listing(False, "", (), 9)["rows"]]


def test_the_least_confident_come_first_and_looking_writes_nothing(photos, start):
    (photos / "0.jpg").write_text("not a picture")
    session = start()
    assert to_do(session) == ["c.png", "a.png", "b.png", "d.png", "0.jpg"]
    assert session.open(ids(session)["a.png"])["faces"][0]["model_labelled"]
    assert "not an image" in session.open(ids(session)["0.jpg"])["error"]
    assert len(list(photos.iterdir())) == 5


def test_the_folder_alone_gives_labels_and_scheme(photos, start):
    label(start(scheme=TWO), "a.png", FACE)
    labels = read(photos)
    assert labels.scheme == start().store.scheme == TWO
    assert [image.path for image in labels.confirmed().images] == [photos / "a.png"]
    assert sorted(to_do(start())) == ["b.png", "c.png", "d.png"]
    with pytest.raises(LabelError, match="is labelled with the 2 points of 'two'"):
        start(scheme=Scheme.from_dict(["chin", "brow"]))


def test_one_confirmed_face_teaches_a_new_scheme(start):
    session = start(scheme=TWO)
    assert session.propose(ids(session)["b.png"])[0]["landmarks"] == [None, None]
    label(session, "a.png", FACE)
    small, large = session.propose(ids(session)["b.png"])
    assert_allclose(small["landmarks"], [[70, 30], [70, 115]], atol=0.02)
    assert_allclose(large["landmarks"], [[280, 80], [280, 250]], atol=0.02)


def test_a_new_point_follows_the_model_points_beside_it():
    shut = np.float32([[0, 0], [100, 0], [50, 50], [50, 100]])
    gaping = shut + np.float32([[0, 0], [0, 0], [0, 0], [0, 30]])
    below_lip = transfer_points(shut[None], np.float32([[[50, 105]]]), gaping[None])
    assert_allclose(below_lip, [[[50, 135]]], atol=1.5)


def test_two_servers_on_one_folder_lose_nothing(start, saved):
    first, second = start(scheme=TWO), start(scheme=TWO)
    stale = second.open(ids(second)["a.png"])
    label(first, "a.png", FACE)
    label(second, "c.png", FACE)
    with pytest.raises(ConflictError):
        second.save(stale["id"], stale["version"], [], True)
    assert saved() == {"a.png": [FACE], "c.png": [FACE]}


def test_results_of_find_are_proposals_and_keep_their_other_keys(photos, start, monkeypatch):
    monkeypatch.chdir(photos.parent)
    found = [
        {"image": f"photos/{n}.png", "by": "x", "faces": [FACE | {"score": 0.1}]} for n in "ab"
    ]
    (photos / "labels.jsonl").write_text("\n".join(map(json.dumps, found)))
    session = start(scheme=TWO)
    assert to_do(session) == ["c.png", "a.png", "b.png", "d.png"]
    label(session, "a.png", FACE)
    label(session, "c.png", FACE)
    *images, added = read(photos).images
    assert added.path.samefile(photos / "c.png")
    assert [(i.extra["by"], i.faces[0].model_labelled) for i in images] == [
        ("x", False),
        ("x", True),
    ]


def test_pts_files_in_the_folder_are_taken_over(photos, start, saved):
    (photos / "a.pts").write_text("2 3\n4 5\n")
    label(start(), "c.png", FACE)
    assert saved()["a.png"] == [{"landmarks": [[1, 2], [3, 4]]}]


def test_a_faulty_labels_file_is_left_alone(photos, start):
    session = start(scheme=TWO)
    (photos / "labels.jsonl").write_text("{broken")
    with pytest.raises(LabelError, match="line 1"):
        label(session, "a.png", FACE)
    assert (photos / "labels.jsonl").read_text() == "{broken"


def test_a_neighbour_s_proposals_are_its_own(paint, start):
    """The small face's centre lies in the box of the large one, which is shaped like an L."""
    paint("b.png", (20, 20, 200, 250), (110, 110, 110, 0), (130, 130, 60, 240))
    session = start(scheme=TWO)
    key = ids(session)["b.png"]
    untaught = session.open(key)["faces"]
    label(session, "a.png", FACE)
    large, small = session.complete(key, untaught)
    assert_allclose(large["landmarks"], [[120, 40], [120, 210]], atol=0.02)
    assert_allclose(small["landmarks"], [[160, 136], [160, 187]], atol=0.02)


def test_a_face_added_by_hand_teaches_a_photo_that_was_edited_before(start):
    session = start(scheme=TWO)
    edited = session.propose(ids(session)["c.png"])[0] | {"landmarks": [[1, 2], None]}
    label(session, "c.png", edited)
    label(session, "d.png", FACE)
    (face,) = session.open(ids(session)["c.png"])["faces"]
    assert_allclose(face["landmarks"], [[1, 2], [150, 195]], atol=3)


def test_a_tiny_face_hardly_sways_the_proposals():
    square = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    labelled = np.float32([[[100, 100]], [[12, 7.5]]])  # the second is off by 30% of its size
    points = transfer_points(np.stack([200 * square, 15 * square]), labelled, 100 * square[None])
    assert_allclose(points, [[[50, 50]]], atol=1)


def test_a_new_scheme_starts_on_large_clear_faces_and_goes_on_to_doubtful_ones(start):
    session = start(scheme=TWO)
    assert to_do(session) == ["b.png", "a.png", "c.png", "d.png"]
    label(session, "d.png", *[FACE] * 10)
    assert to_do(session) == ["c.png", "a.png", "b.png"]


def test_search_and_latest_first(paint, start):
    paint("Zoe\u0308 K.png")
    session = start(scheme=TWO)
    for name in ("b.png", "Zoe\u0308 K.png", "a.png", "b.png"):
        label(session, name, FACE)
        time.sleep(0.002)  # times are kept to the millisecond

    def listed(done, query):
        return [row["name"][0] for row in start().listing(done, query, (), 9)["rows"]]

    assert listed(True, "") == ["b", "a", "Z"]
    assert listed(False, " zo\u00eb  k ") == listed(False, "ZOE") == ["Z"]


@pytest.mark.parametrize("deleted", [["a.png"], ["a.png", "b.png"]])
def test_deleting_a_labelled_copy_changes_no_name(photos, start, deleted):
    pick = shutil.copytree(photos, photos.parent / "copies").rename(photos / "pick")
    for name in ("a.png", "b.png"):
        label(start(pick, scheme=TWO), name, FACE)
    before = (pick / "labels.jsonl").read_text()
    for name in deleted:
        (pick / name).unlink()
    session = start(pick)
    assert session.listing(True, "", (), 9)["done"] == 2 - len(deleted)
    label(session, "c.png", FACE)
    added = (pick / "labels.jsonl").read_text().removeprefix(before)
    assert json.loads(added)["image"] == "c.png"


def test_a_backslash_in_a_photo_s_name_is_kept(paint, start):
    odd = paint("odd\\a.png")
    label(start(scheme=TWO), odd.name, FACE)
    assert start().listing(True, "", (), 9)["done"] == 1
    assert read(odd.parent).images[0].path == odd


def test_numbers_are_not_matched_as_names(photos, square_finder):
    square_finder.landmarker.scheme = Scheme.numbered(5)
    proposer = Proposer(square_finder, Scheme.numbered(3))
    assert not proposer.propose(photos / "a.png")[0].has_points
