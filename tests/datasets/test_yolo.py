import pytest
import yaml
from numpy.testing import assert_allclose

from facepin.datasets import read, read_for_training, write
from facepin.errors import LabelError

BOX = "0 0.5 0.5 0.2 0.4"
SQUARE = "0 0.1 0.2 0.5 0.2 0.5 0.6 0.1 0.6"
PENTAGON = "0 0.6 0.1 0.8 0.3 0.7 0.6 0.5 0.6 0.4 0.3"


@pytest.fixture
def dataset(put):
    def make(rows, about="names: [face]"):
        for name, text in rows.items():
            put(f"set/images/{name}.jpg")
            put(f"set/labels/{name}.txt", text)
        return put("set/data.yaml", about).parent

    return make


@pytest.mark.parametrize("rows", [SQUARE, f"{SQUARE}\n{PENTAGON}", f"{SQUARE}\n{BOX}"])
def test_a_polygon_becomes_the_box_round_it(dataset, rows):
    face = next(read(dataset({"a": rows})).faces())
    assert_allclose(face.box, [20, 20, 100, 60])
    assert face.landmarks is None


def test_points_without_kpt_shape_are_told_from_polygons_or_asked_about(dataset):
    off_centre = "0 0.8 0.8 0.1 0.2 0.78 0.75 0.82 0.75 -1 -1"
    assert_allclose(next(read(dataset({"a": off_centre})).faces()).landmarks[1], [164, 75])
    either = {"a": "0 0.5 0.5 0.4 0.5 0.4 0.4 0.6 0.4"}
    with pytest.raises(LabelError, match=r"a.txt, line 1: .*task: segment.*kpt_shape: \[2, 2\]"):
        read(dataset(either))
    assert_allclose(next(read(dataset(either, "names: [a]\ntask: segment")).faces()).box[0], 80)


def test_a_polygon_among_points_is_refused(dataset):
    with pytest.raises(LabelError, match=r"a.txt, line 1: .*polygons cannot be mixed"):
        read(dataset({"a": PENTAGON}, "kpt_shape: [5, 3]"))


@pytest.mark.parametrize(
    ("folders", "about"),
    [
        (("train", "valid", "test"), "names: [face]"),
        (("x", "y", "z"), "names: [face]\ntrain: images/x\nval: [../images/y]\ntest: z.txt"),
    ],
)
def test_training_leaves_val_and_test_alone(dataset, put, folders, about):
    rows = {
        f"{folder}/{name}": text for folder in folders for name, text in (("a", BOX), ("b", ""))
    }
    put("set/z.txt", "./images/z/a.jpg\n./images/z/b.jpg\n")
    path = dataset(rows, about)
    assert [image.split for image in read(path).images].count("test") == 2
    assert [image.path.parent.name for image in read_for_training(path).images] == [folders[0]] * 2


def test_a_set_whose_val_is_its_train_is_not_split(dataset):
    path = dataset({"a": BOX}, "names: [face]\ntrain: images\nval: images")
    assert next(read_for_training(path).faces()).sets is None


def test_an_export_holds_pictures_out_and_keeps_a_split(dataset, folder):
    write(read(dataset({f"{i:02}": BOX for i in range(20)})), folder / "out", "yolo")
    about = yaml.safe_load((folder / "out/data.yaml").read_text())
    train, val = ((folder / "out" / about[key]).read_text().split() for key in ("train", "val"))
    assert val == ["./images/18.jpg", "./images/19.jpg"]
    assert len(set(train) - set(val)) == len(train) == 18
    labels = read(folder / "out")
    labels.images[0].extra["split"] = "test"
    write(labels, folder / "again", "yolo")
    splits = [image.split for image in read(folder / "again").images]
    assert splits == ["test"] + ["train"] * 17 + ["val"] * 2


def test_a_label_file_without_its_picture_is_named(dataset, put, caplog):
    put("set/labels/gone.txt", BOX)
    put("set/labels/classes.txt", "face")
    assert len(read(dataset({"a": BOX})).images) == 1
    (message,) = caplog.messages
    assert "gone.txt has no picture" in message
