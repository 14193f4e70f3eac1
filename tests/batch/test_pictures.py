import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facepin
from facepin.batch.destination import Destination
from facepin.media.images import load, save


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("[!.]*.*"))


def test_align_writes_a_crop_a_face_and_how_to_map_it_back(run, archive, finder):
    assert run("align", "in", "-o", "in/crops").code == 1
    assert files("in/crops") == ["a_0.jpg", "crops.jsonl", "d/e_0.jpg", "d/e_1.jpg"]
    (face,) = json.loads(Path("in/crops/crops.jsonl").read_text().splitlines()[0])["faces"]
    faces = finder.find("in/a.jpg")
    crop = load(Path("in/crops", face["crop"])).rgb
    assert abs(crop.astype(int) - facepin.align("in/a.jpg", faces)[0]).mean() < 3
    arcface_eye = np.array(face["to_image"]) @ [38.3, 51.7, 1]
    np.testing.assert_allclose(arcface_eye, faces.five_points[0, 0], atol=4)
    assert "--resume" in run("align", "in", "-o", "in/crops").err
    assert "size 112" in run("align", "in", "-o", "in/crops", "--resume", "--size", 64).err
    assert "0 files" in run("align", "in", "-o", "in/crops", "--resume").err


def test_inputs_with_like_names_do_not_collide(run, put):
    names = "x/a.jpg", "y/a.jpg", "y/a.png", "y/a", "y/a.gif", "y/a.gif.png", "y/a_0.jpg"
    put(*names)
    assert run("align", *names, "-o", "out", "--template", "plain", "--size", 32).code == 0
    assert len(files("out")) == len(names) + 1


parts = st.lists(st.sampled_from(["_", "__", "a", "root"]), max_size=3)


@given(st.lists(parts.map(tuple), unique=True, min_size=2, max_size=12))
def test_names_inside_and_outside_the_root_stay_apart(folders):
    destination = Destination(Path("out"), Path("/root"))
    names = {str(Path(top, *folder, "x.jpg")) for folder in folders for top in ("/", "/root")}
    assert len({destination.target(name, {".jpg"}, ".png") for name in names}) == len(names)


def test_anonymize_hides_a_folder_and_copies_nothing_else(run, archive, clip, put, finder):
    put("in/notes.txt", content=b"who is who")
    Path(clip).rename("in/clip.mp4")
    assert run("anonymize", "in", "-o", "out").code == 1
    assert files("out") == ["a.jpg", "b.png", "clip.mp4", "d/e.jpg"]
    (face,) = finder.find("in/a.jpg")
    x0, y0, x1, y1 = face.box.astype(int)
    assert load("out/a.jpg").rgb[y0:y1, x0:x1].max() < 30
    assert [record["faces"] for record in run("find", "out/clip.mp4").records] == [[]] * 6
    assert "jpg" not in Path("out/.anonymized.jsonl").read_text()
    put("in/new.jpg")
    assert "5 done earlier, of which 1" in run("anonymize", "in", "-o", "out", "--resume").err
    assert "new.jpg" in files("out")


def test_anonymize_one_file_and_keep_a_track_clear(run, clip):
    track = run("find", clip).records[0]["faces"][0]["id"]
    assert run("anonymize", clip, "-o", "kept.mkv", "--keep-id", track).code == 0
    assert all(record["faces"] for record in run("find", "kept.mkv").records)
    assert "--overwrite" in run("anonymize", clip, "-o", "kept.mkv").err
    assert run("anonymize", clip, "-o", "kept.mkv", "--overwrite").code == 0
    assert not any(record["faces"] for record in run("find", "kept.mkv").records)


def test_anonymize_keeps_a_face_in_a_photo_clear(run, portrait, astronaut):
    save("both.png", np.hstack([portrait[:512], astronaut]))
    faces = run("find", "both.png").records[0]["faces"]
    assert run("anonymize", "both.png", "-o", "kept.png", "--keep-id", 1).code == 0
    (left,) = run("find", "kept.png").records[0]["faces"]
    assert left["box"] == pytest.approx(faces[1]["box"], abs=3)


def test_anonymize_saves_a_folders_masks_and_renders_them(run, put, portrait):
    put("in/a.jpg", "in/d/a.jpg")
    assert run("anonymize", "in", "-o", "out", "--save-masks", "m.jsonl").code == 0
    assert "--overwrite" in run("anonymize", "in", "-o", "other", "--save-masks", "m.jsonl").err
    with Path("m.jsonl").open("a") as masks:
        masks.write('{"image": "d/a.jpg", "keep": 0, "from": 0, "to": 0}')
    save("in/new.jpg", portrait[:, ::-1])
    result = run("anonymize", "in", "-o", "again", "--masks", "m.jsonl")
    assert (result.code, "new.jpg: the masks in m.jsonl were made for" in result.err) == (1, True)
    assert files("again") == ["a.jpg", "d/a.jpg"]
    assert Path("again/a.jpg").read_bytes() == Path("out/a.jpg").read_bytes()
    assert run("find", "again/d/a.jpg").records[0]["faces"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in/a.jpg", "-o", "in/a.jpg", "--overwrite"], "is an input"),
        (["in", "-o", "in"], "holds the input"),
        (["in", "-o", "in/d", "--overwrite"], "among the inputs"),
        (["in", "-o", "one.jpg"], "give a folder"),
        (["in", "-o", "file:///out"], "local files only"),
        (["in/a.jpg", "-o", "file:///out/a.jpg"], "local files only"),
        (["in/a.jpg", "-o", "-"], "local files only"),
        (["in", "-o", "out", "--keep-id", 1], "one video"),
        (["in", "-o", "out", "--margin", 20], "from 0 to 2"),
        (["in", "-o", "out", "--masks", "in/a.jpg"], "a.jpg, line 1: not UTF-8"),
        (["in", "-o", "out", "--masks", "m.jsonl", "--margin", 1], "as it is"),
        (["in", "-o", "out", "--save-masks", "in/a.jpg", "--overwrite"], "names a text file"),
        (["in", "-o", "out", "--save-masks", "m.jsonl", "--resume"], "a whole run"),
        (["in", "-o", "out", "--method", "swirl"], "solid, mosaic, blur"),
    ],
)
def test_anonymize_refuses(run, archive, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    result = run("anonymize", *arguments)
    assert (result.code, message in result.err) == (1, True), result.err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_group_is_one_file_for_all_its_faces(run, archive):
    command = "align", "in/d", "-o", "out", "--template", "group", "--size", "64x36"
    assert run(*command).code == 0
    (record,) = map(json.loads, Path("out/crops.jsonl").read_text().splitlines())
    assert [face["crop"] for face in record["faces"]] == ["e_0.jpg"] * 2
    assert [load(path).rgb.shape for path in Path("out").glob("*.jpg")] == [(36, 64, 3)]
    assert "0 files" in run(*command, "--resume").err
    assert "inside None (now True)" in run(*command, "--resume", "--inside").err


def test_a_landmarker_without_five_points_leaves_aligning_to_the_detector(run, put):
    put("a.jpg")
    assert "the detector's" in run("align", "a.jpg", "-o", "out", "--landmarker", "nose").err
    assert files("out") == ["a_0.jpg", "crops.jsonl"]


@pytest.mark.parametrize("command", [["find", "--draw"], ["align", "-o"]])
@pytest.mark.parametrize("output", ["drawn.jpg", "file:///out"])
def test_a_file_or_uri_is_not_made_into_a_folder(run, put, here, command, output):
    put("a.jpg")
    assert run(*command, output, "a.jpg").code == 1
    assert [path.name for path in here.iterdir()] == ["a.jpg"]


def test_anonymize_fills_a_folder_file_by_file_and_replaces_nothing(run, put, portrait):
    put("x/a.jpg", "y/b.jpg")
    save("y/a.jpg", portrait)
    codes = [run("anonymize", name, "-o", "out/").code for name in ("x/a.jpg", "y/b.jpg")]
    assert codes == [0, 0]
    assert "differs" in run("anonymize", "y/a.jpg", "-o", "out/").err
    assert files("out") == ["a.jpg", "b.jpg"]
    assert Path("out/a.jpg").read_bytes() == Path("out/b.jpg").read_bytes()
