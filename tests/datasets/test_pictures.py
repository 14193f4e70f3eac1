"""Finding a label's picture, and making sure that the two fit."""

import json

import dlib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from facepin import Scheme
from facepin.datasets import LabelledFace, LabelledImage, Labels, read, read_for_training, write
from facepin.errors import LabelError
from facepin.media.images import load

FACE = {"box": [1, 2, 30, 40]}


def lines(*names, **extra):
    return "\n".join(json.dumps({"image": name, "faces": [FACE], **extra}) for name in names)


def coco(width, height):
    image = {"id": 1, "file_name": "a.jpg", "width": width, "height": height}
    annotation = {"image_id": 1, "bbox": [10, 20, 30, 40], "keypoints": [15, 25, 2]}
    return json.dumps({"images": [image], "annotations": [annotation]})


def turned(path, pixels, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    return path


def test_a_deleted_copy_is_named_and_its_original_does_not_stand_in(folder, put, caplog):
    put("pick/b.jpg")
    labels = read_for_training(put("pick/labels.jsonl", lines("a.jpg", "b.jpg")))
    assert [image.path for image in labels.images] == [folder / "pick/b.jpg"]
    assert caplog.messages == [f"Skipped: {folder / 'pick/a.jpg'} is labelled, but is not there."]


def test_one_stray_copy_does_not_hide_the_pictures_folder(folder, put):
    names = [put(f"images/{name}.jpg").name for name in "acde"]
    assert read(put("x.jsonl", lines(*names))).images[0].path == folder / "images/a.jpg"


def test_a_picture_that_was_resized_since_is_not_trained_on(put):
    with pytest.raises(LabelError, match="is 200 x 100 pixels, but was labelled at 400 x 200"):
        read_for_training(put("labels.jsonl", lines("a.jpg", width=400, height=200)))


def test_a_backslash_separates_folders_unless_it_is_in_the_file_s_name(put):
    pictures = [put("sub/c.jpg"), put("odd\\d.jpg")]
    labels = read(put("labels.jsonl", lines("sub\\c.jpg", "odd\\d.jpg")))
    assert [image.path for image in labels.images] == pictures


def test_a_coco_size_must_be_the_picture_s(put):
    assert read(put("x.json", coco("200", 100.0))).images[0].size() == (200, 100)
    with pytest.raises(LabelError, match=r"a\.jpg is 200 x 100 pixels, but was labelled at 400 x"):
        read(put("x.json", coco(400, 200)))


def test_coco_from_a_tool_that_ignored_exif_is_turned_upright(folder, put):
    turned(folder / "a.jpg", np.zeros((100, 200), np.uint8), 6)
    (image,) = read(put("x.json", coco(200, 100))).images
    assert (image.size(), image.faces[0].landmarks.tolist()) == ((100, 200), [[74, 15]])
    assert read(put("x.json", coco(100, 200))).images[0].faces[0].landmarks.tolist() == [[15, 25]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_dlib_finds_our_points_on_the_same_pixels(folder, orientation):
    stored = np.zeros((30, 50, 3), np.uint8)
    stored[5:15, 10:30], stored[7, 12] = 100, 255
    picture = turned(folder / "R&D's.png", stored, orientation)
    upright = load(picture).rgb[..., 0]
    patch, dot = np.argwhere(upright)[:, ::-1], np.argwhere(upright == 255)[:, ::-1]
    face = LabelledFace(np.float32([*patch.min(axis=0), *patch.max(axis=0)]), np.float32(dot))
    write(Labels([LabelledImage(picture, [face])], Scheme.numbered(1)), folder / "ours.xml")

    dataset = dlib.image_dataset_metadata.load_image_dataset_metadata(str(folder / "ours.xml"))
    (image,) = dataset.images
    assert image.boxes[0].rect == dlib.rectangle(10, 5, 29, 14)
    point = image.boxes[0].parts["00"]
    assert dlib.load_rgb_image(str(folder / image.filename))[point.y, point.x, 0] == 255

    dlib.image_dataset_metadata.save_image_dataset_metadata(dataset, str(folder / "dlib.xml"))
    (back,) = read(folder / "dlib.xml").images
    assert back.path == picture
    assert_allclose(back.faces[0].box, face.box)
    assert_allclose(back.faces[0].landmarks, face.landmarks)
