import json
import re

import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from facepin import Scheme
from facepin.datasets import LabelledImage, read
from facepin.errors import LabelError
from facepin.media.images import save

NAN = [np.nan, np.nan]
PTS = "version: 1\nn_points:  2\n{\n11.5 21\n31 41.25\n}\n"
ASF = "# AAM Shape File\n2\n\n0 \t4 \t0.1 \t0.5 \t0 0 1\n0 4 0.25 0.75 1 0 1\n\na.bmp\n"
CSV = "image,x0,y0,x1,y1,nose_x,nose_y,chin_x,chin_y\na.jpg,1,2,1030.5,40,10.5,20,,\n"


def written(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def only_face(labels):
    (face,) = labels.faces()
    return face


def imglab(parts, box="top='20' left='10' width='30' height='40'"):
    rows = "".join(f"<part name='{name}' x='{x}' y='{y}'/>\n" for name, x, y in parts)
    image = f"<image file='a.jpg'>\n<box {box}>\n{rows}</box></image>"
    return f"<dataset><images>\n{image}</images></dataset>"


def coco(**annotation):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
            "categories": [{"id": 3, "keypoints": ["a", "b", "c"], "skeleton": [[1, 3]]}],
            "annotations": [{"image_id": 7, "category_id": 3, "bbox": [1, 2, 30, 40]} | annotation],
        },
        indent=1,
    )


@pytest.mark.parametrize(
    "text",
    [PTS, PTS.replace("\n", "\r\n"), "\ufeff" + PTS, "11.5 21\n\n31\t41.25", "{11.5 21\n31 41.25}"],
)
def test_pts_counts_from_one(folder, text):
    labels = read(written(folder, "a.pts", text))
    assert labels.images[0].path == folder / "a.jpg"
    assert_allclose(only_face(labels).landmarks, [[10.5, 20], [30, 40.25]])


def test_numbered_pts_files_are_further_faces_in_order(folder):
    for number, name in enumerate(["a", "a_2", "a_10", "b_1"]):
        written(folder, f"{name}.pts", f"{number + 1} 1")
    faces = {i.path.name: [f.landmarks[0, 0] for f in i.faces] for i in read(folder).images}
    assert faces == {"a.jpg": [0, 1, 2], "b.jpg": [3]}


def test_asf_is_in_fractions_of_the_upright_picture(folder):
    assert_allclose(only_face(read(written(folder, "a.asf", ASF))).landmarks, [[20, 50], [50, 75]])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(folder / "a.jpg", exif=exif)
    assert_allclose(only_face(read(folder)).landmarks, [[10, 100], [25, 150]])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif", "heic"])
def test_a_picture_s_size_is_the_upright_one(folder, suffix):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 32)).save(folder / f"c.{suffix}", exif=exif.tobytes())
    assert LabelledImage(folder / f"c.{suffix}").size() == (32, 64)


@pytest.mark.parametrize("pattern", ["{}", "{:02}"])
def test_imglab_parts_go_by_number_and_missing_stays_missing(folder, pattern):
    parts = sorted((pattern.format(i), i, 2 * i) for i in range(12) if i not in (0, 4))
    face = only_face(read(written(folder, "a.xml", imglab(parts))))
    assert_allclose(face.landmarks, [NAN if i in (0, 4) else [i, 2 * i] for i in range(12)])
    assert face.box.tolist() == [10, 20, 39, 59]


def test_imglab_parts_follow_a_given_scheme(folder):
    path = written(folder, "a.xml", imglab([("nose", 1, 2), ("chin", 3, 4)]))
    assert read(path).scheme.points == ("chin", "nose")
    scheme = Scheme.from_dict(["nose", "ear", "chin"])
    assert_allclose(only_face(read(path, scheme)).landmarks, [[1, 2], NAN, [3, 4]])
    path = written(folder, "a.xml", imglab([("1", 1, 2), ("3", 3, 4)]))
    assert_allclose(only_face(read(path, scheme)).landmarks, [[1, 2], NAN, [3, 4]])


def test_coco_flags_and_skeleton(folder):
    labels = read(written(folder, "a.json", coco(keypoints=[5, 6, 2, 0, 0, 0, 7, 8, 1])))
    face = only_face(labels)
    assert_allclose(face.landmarks, [[5, 6], NAN, [7, 8]])
    assert (face.box.tolist(), face.extra) == ([1, 2, 31, 42], {"occluded": [2]})
    assert (labels.scheme.points, labels.scheme.edges) == (("a", "b", "c"), ((0, 2),))


@pytest.mark.parametrize(
    ("dimensions", "points"),
    [(3, "0.1 0.2 2 0.5 0.5 0"), (2, "0.1 0.2 0 0"), (None, ".1 .2 2 0 0 0")],
)
def test_yolo(folder, dimensions, points):
    for name in ("a.jpg", "b.jpg"):
        written(folder, f"set/images/val/{name}", (folder / name).read_bytes())
    written(folder, "set/labels/val/a.txt", f"0 0.5 0.5 0.2 0.4 {points}\n")
    if dimensions:
        about = f"path: /elsewhere\nkpt_shape: [2, {dimensions}]\nflip_idx: [1, 0]\nnames: [head]\n"
        written(folder, "set/data.yaml", about)
    labels = read(folder / "set")
    assert [len(image.faces) for image in labels.images] == [1, 0]
    assert_allclose(only_face(labels).box, [80, 30, 120, 70])
    assert_allclose(only_face(labels).landmarks, [[20, 20], NAN])
    assert only_face(labels).sets == ("val",)
    assert labels.scheme.mirror == ((1, 0) if dimensions else None)


def test_wider_lists(folder):
    text = "a.jpg\n2\n1 2 3 4 0 0 0 0 0 0 \n5 6 7 8 2 0 0 1 0 0 \n"
    text += "b.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \nc.jpg\n0\n"
    labels = read(written(folder, "lists/gt.txt", text), pictures=folder)
    assert [len(image.faces) for image in labels.images] == [2, 0, 0]
    assert [(f.box.tolist(), f.ignored) for f in labels.faces()] == [
        ([1, 2, 4, 6], False),
        ([5, 6, 12, 14], True),
    ]
    assert labels.images[0].path == folder / "a.jpg"


def test_retinaface_lists(folder):
    text = f"# a.jpg\n1 2 3 4 {'5.5 6 0.0 ' * 5}0.8\n1 2 3 4 {'-1.0 ' * 15}0.3\n"
    labels = read(written(folder, "label.txt", text))
    with_points, without = labels.faces()
    assert with_points.landmarks.tolist() == [[5.5, 6]] * 5
    assert (without.landmarks, labels.scheme.name) == (None, "five")


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace(",", ";").replace(".5", ",5"),
        CSV.replace(",", ";").replace("1030.5", "1.030,5").replace("10.5", "10,5"),
        CSV.replace("1030.5", '"1,030.5"'),
        "Faces of the study,,\n\n" + CSV.replace("\n", "\n,,,,,,,,\n\n"),
        CSV.replace("20,,", "20,NA,NA"),
        CSV + "Total,1,2,1030.5,40,10.5,20,,\n",
        "Note,nose X,nose Y,x_chin,y_chin,File name,xmin,ymin,xmax,ymax\n"
        "hm,10.5,20,,,a.jpg,1,2,1030.5,40",
    ],
)
def test_csv_as_people_save_it(folder, text):
    labels = read(written(folder, "a.csv", text))
    assert labels.scheme.points == ("nose", "chin")
    assert labels.images[0].path == folder / "a.jpg"
    assert_allclose(only_face(labels).box, [1, 2, 1030.5, 40])
    assert_allclose(only_face(labels).landmarks, [[10.5, 20], NAN])


def test_csv_points_meet_a_scheme_by_name_in_any_spelling(folder):
    path = written(folder, "a.csv", "Image,Left Eye X,Left Eye Y,NOSE_X,NOSE_Y\na.jpg,1,2,3,4")
    face = only_face(read(path, Scheme.from_dict(["nose", "left_eye"])))
    assert face.landmarks.tolist() == [[3, 4], [1, 2]]
    with pytest.raises(LabelError, match="has a point 'Left Eye'"):
        read(path, Scheme.from_dict(["nose", "eye"]))


def test_a_picture_that_find_could_not_read_is_not_one_without_faces(folder):
    path = written(folder, "a.csv", "image,error,x0,y0,x1,y1\na.jpg,,,,,\nb.jpg,truncated,,,,")
    assert [image.path.name for image in read(path).confirmed().images] == ["a.jpg"]


def test_csv_columns_x0_y0_x1_y1_x2_y2_are_points(folder):
    face = only_face(read(written(folder, "a.csv", "image,x0,y0,x1,y1,x2,y2\na.jpg,9,8,7,6,5,4")))
    assert (face.box, face.landmarks.tolist()) == (None, [[9, 8], [7, 6], [5, 4]])


FACE = '{"image": "a.jpg", "faces": [%s]}\n'


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.jsonl", FACE % "" + '\n{"image": "b', 3, "not valid JSON"),
        ("a.jsonl", "[1]", 1, "expected an object"),
        ("a.jsonl", FACE % '{"box": [1, 2, 3]}', 1, "four numbers"),
        ("a.jsonl", FACE % '{"box": [50, 60, 20, 20]}', 1, "ends before it starts"),
        ("a.jsonl", FACE % '{"landmarks": [1, 2]}', 1, "expected points"),
        ("a.jsonl", FACE % '{"landmarks": [[1, 1e99]]}', 1, "outside any picture"),
        ("a.jsonl", FACE % '{"landmarks": [[1, 2]], "occluded": [1]}', 1, "occluded"),
        (
            "a.jsonl",
            FACE % '{"landmarks": [null]}' + FACE % '{"landmarks": [null, null]}',
            2,
            "2 points",
        ),
        ("a.jsonl", (FACE % "").encode() + b'{"image": "\xe9.jpg"}', 2, "UTF-8"),
        ("a.pts", PTS.replace("31 41.25\n", ""), 5, "n_points is 2"),
        ("a.pts", PTS.replace("41.25", "41,25"), 5, "'41,25'"),
        ("a.pts", "", 1, "no points"),
        ("a.asf", ASF.replace("0.25", "x"), 5, "'x'"),
        ("a.asf", ASF.replace("2\n", "9\n"), 2, "9 points"),
        ("a.xml", imglab([("0", 1, "")]), 4, "expected a number"),
        ("a.xml", imglab([("0", 1, 2), ("0", 1, 2)]), 5, "twice"),
        ("a.xml", imglab([], "top='1'"), 3, "'left' is missing"),
        ("a.xml", imglab([])[:-5], 4, "not valid XML"),
        ("a.json", coco(keypoints=[1, 2]), 27, "three for each"),
        ("a.json", coco(image_id=8), 27, "no image has the id 8"),
        ("a.json", '{"images": []}', 1, "COCO"),
        ("a.txt", "a.jpg\n2\n1 2 3 4\nb.jpg\n0\n", 1, "2 faces are announced"),
        ("a.csv", CSV.replace("10.5", "10,5"), 2, "10 cells"),
        ("a.csv", CSV.replace("20,,", "20,3,"), 2, "only one of x and y"),
        ("a.csv", "image;a_x;a_y\na.jpg;1,234;5", 2, "thousands separator"),
        ("a.csv", "image,x1,y1,x2,y2\na.jpg,1,2,3,4", 1, "a box or two points"),
        ("a.csv", "a.jpg,1,2,3,4", 1, "expected headings"),
        ("data.yaml", "names: [a]\nkpt_shape: [2, 3\nx: 1", 3, "not valid YAML"),
    ],
)
def test_a_fault_names_its_file_and_line(folder, name, text, line, cause):
    with pytest.raises(LabelError, match=rf"{name}, line {line}: .*{re.escape(cause)}"):
        read(written(folder, name, text))


@pytest.mark.parametrize(
    ("points", "name"),
    [
        ([[i, 0] for i in range(68)], "ibug68"),
        ([[i, 0] for i in range(58)], "imm58"),
        ([[30, 30], [70, 30], [50, 50], [35, 70], [65, 70]], "five"),
        ([[80, 30], [60, 30], [20, 30], [40, 30], [50, 60]], "5-points"),  # dlib's order
        ([[1, 1]] * 3, "3-points"),
    ],
)
def test_the_scheme_is_told_from_the_points(folder, points, name):
    written(folder, "labels.jsonl", FACE % json.dumps({"landmarks": points}))
    assert read(folder).scheme.name == name


def test_a_stored_scheme_is_found_and_a_given_one_goes_by_its_names(folder):
    path = written(folder, "labels.jsonl", FACE % '{"landmarks": [[1, 2], [3, 4]]}')
    written(folder, "labels.scheme.json", '{"points": ["l", "r"], "mirror": [["l", "r"]]}')
    assert read(folder).scheme.mirror == read(path).scheme.mirror == (1, 0)
    longer = Scheme.from_dict(["r", "new", "l"])
    assert_allclose(only_face(read(folder, longer)).landmarks, [[3, 4], NAN, [1, 2]])
    with pytest.raises(LabelError, match=r"has 2 points a face.*'five' has 5"):
        read(folder, Scheme.load("five"))


def test_results_name_pictures_from_where_find_ran(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    path = written(folder, "out/found.jsonl", json.dumps({"image": f"{folder.name}/a.jpg"}))
    assert read(path).images[0].path.samefile(folder / "a.jpg")


def test_only_what_someone_vouches_for_is_confirmed(folder):
    found, sure = {"box": [0, 0, 9, 9], "score": 0.9}, {"box": [0, 0, 9, 9]}
    records = [
        {"image": "found", "faces": [found]},
        {"image": "half", "faces": [sure, found]},
        {"image": "nothing found", "faces": []},
        {"image": "empty", "faces": [], "confirmed": True},
        {"image": "failed", "faces": [], "error": "truncated"},
        {"image": "listed"},
    ]
    labels = read(written(folder, "a.jsonl", "\n".join(map(json.dumps, records)))).confirmed()
    assert [image.path.name for image in labels.images] == ["half", "empty"]
    assert [face.ignored for face in labels.faces()] == [False, True]


DEEP = "[" * 5000 + "]" * 5000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", FACE % DEEP),
        ("a.json", f'{{"images": {DEEP}}}'),
        ("a.json", f'{{"shapes": {DEEP}}}'),
        ("a.json", f'[{{"annotations": {DEEP}}}]'),
        ("data.yaml", f"names: {DEEP}"),
        ("labels.scheme.json", DEEP),
    ],
    ids=lambda value: value[:12],
)
def test_deep_nesting_is_a_fault_like_any_other(folder, name, text):
    path, labels = written(folder, name, text), written(folder, "labels.jsonl", FACE % "")
    with pytest.raises(LabelError, match=f"{name}.*nested too deeply"):
        read(labels if "scheme" in name else path)


def test_covered_points_follow_their_columns_into_a_scheme(folder):
    path = written(folder, "a.csv", "image,a_x,a_y,b_x,b_y,occluded_points\na.jpg,1,2,3,4,0")
    assert only_face(read(path, Scheme.from_dict(["b", "a"]))).extra == {"occluded": [1]}


def test_a_folder_without_labels_says_so(folder):
    with pytest.raises(LabelError, match="holds no labels"):
        read(folder)


@pytest.mark.parametrize("name", ["found.jsonl", "found.csv", "found.parquet"])
def test_the_results_of_find_are_model_labelled_faces(tmp_path, portrait, finder, cli, name):
    save(tmp_path / "a.png", portrait)
    written(tmp_path, "broken.png", "no picture")
    cli("find", tmp_path, "-o", tmp_path / name)
    labels = read(tmp_path / name)
    assert [image.labelled for image in labels.images] == [True, False]
    assert (labels.scheme.name, only_face(labels).model_labelled) == ("ibug68", True)
    assert_allclose(only_face(labels).landmarks, finder.find(portrait).landmarks[0], atol=0.01)
