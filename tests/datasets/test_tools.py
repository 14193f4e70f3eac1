"""Labels as CVAT, Label Studio, labelme, DeepLabCut, Roboflow and mmpose save them."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

from facepin.datasets import read, write
from facepin.errors import LabelError

NAN = [np.nan, np.nan]


def cvat(shapes, meta="", image='name="a.jpg"'):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
        f"<meta><job><labels>{meta}</labels></job></meta>\n"
        f'<image id="0" {image} width="200" height="100">\n{shapes}\n</image>\n</annotations>'
    )


def cvat_box(x0, x1, more='label="face"'):
    return f'<box {more} occluded="0" xtl="{x0}" ytl="10" xbr="{x1}" ybr="90" z_order="0"></box>'


def cvat_points(label, points, outside=0, occluded=0):
    return f'<points label="{label}" outside="{outside}" occluded="{occluded}" points="{points}"/>'


def labelme(*shapes, picture="a.jpg"):
    keys = ("label", "shape_type", "points", "group_id")
    records = [dict(zip(keys, shape, strict=False), flags={}) for shape in shapes]
    about = {"imagePath": picture, "imageData": None, "imageHeight": 100, "imageWidth": 200}
    return json.dumps({"version": "5.4.1", "flags": {}, "shapes": records, **about}, indent=2)


def region(key, label, parent=None, **value):
    kind = "rectanglelabels" if "height" in value else "keypointlabels"
    size = {"original_width": 200, "original_height": 100, "image_rotation": 0}
    value = {"width": 0.5, **value, kind: [label]}
    return {"id": key, "type": kind, "from_name": "kp", "value": value, "parentID": parent, **size}


def test_cvat_skeletons_go_by_their_definition_and_join_their_boxes(put):
    meta = "".join(f"<label><name>{n}</name><parent>head</parent></label>" for n in "cab")
    nodes = cvat_points("a", "120.5,30") + cvat_points("b", "1,1", outside=1)
    nodes += cvat_points("c", "140,60", occluded=1)
    skeleton = f'<skeleton label="head" source="auto" z_order="0">{nodes}</skeleton>'
    shapes = skeleton + cvat_box(10, 60) + cvat_box(110, 160) + cvat_box(0, 9, 'label="hat"')
    labels = read(put("annotations.xml", cvat(shapes + '<tag label="indoor"/>', meta)))
    plain, marked = labels.faces()
    assert labels.scheme.points == ("c", "a", "b")
    assert (plain.box.tolist(), plain.landmarks) == ([10, 10, 60, 90], None)
    assert_allclose(marked.landmarks, [[140, 60], [120.5, 30], NAN])
    assert (marked.box[0], marked.extra, marked.model_labelled) == (110, {"occluded": [0]}, True)


@pytest.mark.parametrize(
    ("shapes", "names"),
    [
        (cvat_points("face", "1,2;3,4;5,6"), ("0", "1", "2")),
        (cvat_points("eye", "1,2;3,4") + cvat_points("nose", "5,6"), None),
        (cvat_points("l", "1,2") + cvat_points("r", "3,4") + cvat_points("n", "5,6"), tuple("lrn")),
        (
            '<skeleton label="x">'
            + "".join(cvat_points(i, f"{2 * i - 1},{2 * i}") for i in (3, 1, 2))
            + "</skeleton>",
            ("0", "1", "2"),
        ),
    ],
)
def test_cvat_points(put, shapes, names):
    labels = read(put("annotations.xml", cvat(shapes)))
    assert labels.scheme.points == (names or ("eye_0", "eye_1", "nose"))
    assert [face.landmarks.tolist() for face in labels.faces()] == [[[1, 2], [3, 4], [5, 6]]]


def test_a_cvat_project_keeps_pictures_by_subset(put):
    picture = put("export/images/Test/c.jpg")
    shapes = cvat_box(80, 120, 'label="face" rotation="90"')
    path = put("export/annotations.xml", cvat(shapes, image='name="c.jpg" subset="Test"'))
    (image,) = read(path.parent).images
    assert (image.path, image.split) == (picture, "test")
    assert_allclose(image.faces[0].box, [60, 30, 140, 70], atol=1e-3)


def test_written_cvat_has_what_its_importer_needs(folder, put):
    shapes = [("face", "rectangle", [[1, 2], [30, 40]]), ("nose", "point", [[5, 6]])]
    put("a.json", labelme(*shapes))
    put("b.json", labelme(("chin", "point", [[7, 8]]), picture="b.jpg"))
    write(read(folder), folder / "out.xml", "cvat")
    root = ElementTree.parse(folder / "out.xml")
    box, skeleton = root.find("image[@name='a.jpg'][@id='0'][@width='200']")
    assert box.get("group_id") == skeleton.get("group_id") == "1"
    nodes = [(n.get("label"), n.get("outside"), n.get("occluded")) for n in skeleton]
    assert nodes == [("nose", "0", "0"), ("chin", "1", "0")]
    defined = {n.findtext("name"): n.findtext("type") for n in root.iterfind("meta/task/labels/*")}
    assert defined == {"face": "rectangle", "landmarks": "skeleton"} | dict.fromkeys(
        ("nose", "chin"), "points"
    )


def test_labelme_points_join_their_group_or_else_their_box(folder, put, caplog):
    shapes = [
        ("face", "rectangle", [[60, 90], [10, 10]]),
        ("Face ", "rectangle", [[110, 10], [160, 90]]),
        ("chin", "point", [[130, 95]]),
        ("nose", "point", [[30, 50]]),
        ("nose", "point", [[35, 55]], 7),
        ("hair", "polygon", [[0, 0], [1, 1], [0, 1]]),
    ]
    picture = put("day/c.jpg")
    put("day/c.json", labelme(*shapes, picture="..\\old\\renamed.jpg"))
    (image,) = read(folder).images
    assert image.path == picture
    assert image.faces[0].box.tolist() == [10, 10, 60, 90]
    expected = [[NAN, [30, 50]], [[130, 95], NAN], [NAN, [35, 55]]]
    order = np.argsort(read(folder).scheme.points)
    assert_allclose([face.landmarks[order] for face in image.faces], expected)
    assert "1 'hair'" in caplog.text


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([("nose", "point", [[1, 2]]), ("nose", "point", [[90, 2]])], "'nose' twice"),
        (
            [("face", "rectangle", [[0, 0], [x, 50]]) for x in (50, 60)]
            + [("nose", "point", [[9, 9]])],
            "more than one face",
        ),
        ([("face", "rectangle", [[None, 0], [9, 9]])], "expected"),
        ([(name, "rectangle", [[0, 0], [9, 9]]) for name in ("cat", "dog")], "several box labels"),
    ],
)
def test_faulty_or_ambiguous_shapes_are_refused(put, shapes, cause):
    with pytest.raises(LabelError, match=rf"a\.json: .*{cause}"):
        read(put("a.json", labelme(*shapes)))


def test_label_studio(folder, put):
    results = [
        region("left", "Face", x=5, y=10, width=40, height=80),
        region("right", "Face", x=25, y=10, width=40, height=80),
        region("1", "nose", parent="right", x=30, y=50),
        region("2", "nose", x=35, y=55.5),
        {"type": "relation", "from_id": "2", "to_id": "left"},
        {"type": "choices", "value": {"choices": ["indoor"]}},
    ]
    annotations = [
        {"result": results, "updated_at": "2024-02-01"},
        {"result": [], "updated_at": "2024-01-01"},
        {"result": [], "updated_at": "2024-03-01", "was_cancelled": True},
    ]
    tasks = [
        {"id": 1, "data": {"img": "/data/upload/3/0a1b2c3d-a.jpg"}, "annotations": annotations},
        {
            "id": 2,
            "data": {"note": "x", "img": "/data/local-files/?d=study%5Cb.jpg"},
            "annotations": [],
            "predictions": [{"result": [region("1", "nose", x=1, y=2)]}],
        },
        {"id": 3, "data": {"img": "s3://bucket/my%20c.jpg"}, "annotations": [], "predictions": [4]},
    ]
    put("my c.jpg")
    first, second, third = read(put("export.json", json.dumps(tasks))).images
    assert [first.path, second.path] == [folder / "a.jpg", folder / "b.jpg"]
    assert [face.box.tolist() for face in first.faces] == [[10, 10, 90, 90], [50, 10, 130, 90]]
    assert [face.landmarks.tolist() for face in first.faces] == [[[70, 55.5]], [[60, 50]]]
    assert [face.model_labelled for face in first.faces + second.faces] == [False, False, True]
    assert (third.path.name, third.labelled) == ("my c.jpg", False)


def test_label_studio_s_json_min(put):
    point = {"x": 10, "y": 20, "width": 1, "keypointlabels": ["nose"]}
    point |= {"original_width": 200, "original_height": 100}
    task = {"img": "/data/upload/1/0a1b2c3d-a.jpg", "id": 1, "kp": [point], "annotation_id": 5}
    labels = read(put("export.json", json.dumps([task, task | {"kp": [], "annotation_id": 4}])))
    assert [image.faces[0].landmarks.tolist() for image in labels.images] == [[[20, 20]]]


@pytest.mark.parametrize(
    "text",
    [
        "scorer,,,me,me,me,me\nbodyparts,,,nose,nose,chin,chin\ncoords,,,x,y,x,y\n"
        "labeled-data,v,c.jpg,10.5,20,,\nlabeled-data,v,d.jpg,,,,\n",
        "scorer;me;me;me;me\nbodyparts;nose;nose;chin;chin\ncoords;x;y;x;y\n"
        "labeled-data\\v\\c.jpg;10,5;20;;\nlabeled-data\\v\\d.jpg;;;;\n",
    ],
)
def test_deeplabcut(folder, put, text):
    picture = put("labeled-data/v/c.jpg")
    for path in (put("labeled-data/v/CollectedData_me.csv", text), folder):
        labels = read(path)
        assert labels.scheme.points == ("nose", "chin")
        assert labels.images[0].path.samefile(picture)
        assert_allclose(labels.images[0].faces[0].landmarks, [[10.5, 20], NAN])
        assert not labels.images[1].labelled


def test_deeplabcut_s_individuals_are_faces_and_a_likelihood_is_a_model_s(folder, put):
    rows = [
        "scorer,,," + ",".join(["net"] * 9),
        "individuals,,,one,one,one,two,two,two,single,single,single",
        "bodyparts,,,nose,nose,nose,nose,nose,nose,corner,corner,corner",
        "coords,,," + ",".join(["x,y,likelihood"] * 3),
        "labeled-data,v,a.jpg,1,2,0.9,3,4,0.8,5,6,0.7",
    ]
    (image,) = read(put("machinelabels.csv", "\n".join(rows))).images
    assert image.path == folder / "a.jpg"
    faces = [(f.landmarks.tolist(), f.extra["score"], f.model_labelled) for f in image.faces]
    assert faces == [([[1, 2]], 0.9, True), ([[3, 4]], 0.8, True)]


@pytest.mark.parametrize("names", [("face", "face"), ("heads", "head")])
def test_coco_with_an_unused_parent_and_every_point_flagged_1(put, names):
    data = {
        "categories": [{"id": i, "name": name, "keypoints": []} for i, name in enumerate(names)],
        "images": [{"id": 0, "file_name": "a.jpg"}],
        "annotations": [
            {"image_id": 0, "category_id": 1, "keypoints": [1, 2, 1, 0, 0, 0, 3, 4, 1]}
        ],
    }
    (face,) = read(put("a.json", json.dumps(data))).faces()
    assert_allclose(face.landmarks, [[1, 2], NAN, [3, 4]])
    assert face.extra == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", "<annotation/>"),
        ("a.json", '[{"image_id": 1}]'),
        ("a.csv", "a,b\n1,2"),
        ("a.txt", "Dear all,\nthe labels"),
        ("a.yaml", "bodyparts: [nose]"),
        ("a.h5", ""),
    ],
)
def test_an_unknown_file_s_error_lists_what_is_read(put, name, text):
    with pytest.raises(LabelError, match=rf"{name}.*DeepLabCut.*Label Studio.*labelme.*CVAT"):
        read(put(name, text))


def test_cvat_for_video_is_refused_with_the_way_out(put):
    with pytest.raises(LabelError, match='"CVAT for images"'):
        read(put("a.xml", '<annotations><track id="0" label="face"/></annotations>'))
