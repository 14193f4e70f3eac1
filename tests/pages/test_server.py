import io
import json
import re
import subprocess
import sys

import httpx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from facepin import Scheme
from facepin.datasets import read
from facepin.errors import LabelError
from facepin.media.images import save
from facepin.pages.labelling.store import ConflictError
from facepin.pages.labelling.transfer import transferred

FACE = {"box": [100, 100, 200, 200], "landmarks": [[150, 110], [150, 195]]}
TWO = Scheme.from_dict({"name": "two", "points": ["brow", "chin"], "mirror": []})


def ids(session):
    return {photo.name: key for key, photo in session.photos.items()}


def label(session, name, *faces):
    key = ids(session)[name]
    return session.save(key, session.open(key)["version"], [dict(face) for face in faces], True)


def to_do(session):
    return [row["name"] for row in session.listing(False, "", (), 9)["rows"]]


def client(address):
    return httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60)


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
    assert to_do(start()) == ["c.png", "b.png", "d.png"]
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
    below_lip = transferred(shut[None], np.float32([[[50, 105]]]), gaping[None])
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
    session = start()
    assert to_do(session)[:2] == ["a.png", "b.png"]
    label(session, "a.png", FACE)
    images = read(photos).images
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


def test_only_photos_under_the_folder_are_served(photos, served, start):
    outside = photos.parent / "private.png"
    outside.write_bytes((photos / "a.png").read_bytes())
    (photos / "link.png").symlink_to(outside)
    assert "link.png" in ids(start(follow_links=True))
    with client(served()) as web:
        rows = {row["name"]: row["id"] for row in web.post("list", json={}).json()["rows"]}
        assert sorted(rows) == ["a.png", "b.png", "c.png", "d.png"]
        assert web.get(f"photos/{rows['a.png']}/image").status_code == 200
        (photos / "a.png").unlink()
        (photos / "a.png").symlink_to(outside)
        assert web.get(f"photos/{rows['a.png']}/image").status_code == 422
        for path in ("photos/..%2Fprivate.png/image", "photos/b.png/image", "..%2F..%2Fserver.py"):
            assert web.get(path).status_code == 404


def test_other_hosts_and_origins_are_refused(served):
    with client(served()) as web:
        assert web.get("about").headers["Content-Security-Policy"].startswith("default-src 'self'")
        for headers in (
            {"Host": "example.invalid"},
            {"Host": "localhost.example.invalid"},
            {"Origin": "http://example.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            assert web.get("about", headers=headers).status_code == 403
        assert web.post("list", content="{}").status_code == 415


def test_bad_edits_are_refused(photos, served):
    with client(served(scheme=TWO)) as web:
        key = web.post("list", json={}).json()["rows"][0]["id"]
        version = web.get(f"photos/{key}").json()["version"]
        for faces in (None, [3], [{}], [{"box": [9, 9, 0, 0]}], [{"landmarks": [[1, 2]]}]):
            answer = web.put(f"photos/{key}", json={"version": version, "faces": faces})
            assert answer.status_code in (400, 422)
    assert not (photos / "labels.jsonl").exists()


def test_a_turned_photo_is_served_upright(photos, served):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(photos / "turned.jpg", exif=exif)
    with client(served()) as web:
        key = web.post("list", json={"query": "TURN"}).json()["rows"][0]["id"]
        assert Image.open(io.BytesIO(web.get(f"photos/{key}/image").content)).size == (20, 40)
        assert web.get(f"photos/{key}").json()["width"] == 20


def test_an_edit_survives_kill_9(tmp_path, portrait):
    save(tmp_path / "a.jpg", portrait)
    command = [sys.executable, "-m", "facepin", "label", tmp_path, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with client(
                re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            ) as web:
                key = web.post("list", json={}).json()["rows"][0]["id"]
                photo = web.get(f"photos/{key}").json()
                photo["faces"][0]["landmarks"][30] = [260.1, 200.3]
                web.put(f"photos/{key}", json=photo).raise_for_status()
        finally:
            process.kill()
    labels = read(tmp_path)
    face = labels.images[0].faces[0]
    assert_allclose(face.landmarks[30], [260.1, 200.3])
    assert (face.model_labelled, labels.scheme.name) == (True, "ibug68")
