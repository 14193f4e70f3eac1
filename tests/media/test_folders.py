import os

import pytest

from facepin.media.folders import walk


def names(folder, **options):
    return [path.relative_to(folder).as_posix() for path in walk(folder, **options)]


def make(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_clutter_is_left_out_and_the_order_is_stable(tmp_path):
    make(tmp_path, "b.JPG", "a/z.png", "a/顔 1.heic", "c.jpg/d.webp", "jpg")
    make(tmp_path, "Thumbs.db", ".DS_Store", "._b.jpg", "notes.txt", ".cache/x.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert names(tmp_path) == ["a/z.png", "a/顔 1.heic", "b.JPG", "c.jpg/d.webp"]


def test_links_give_each_picture_once(tmp_path):
    make(tmp_path, "in/a.jpg", "elsewhere/b.jpg", "elsewhere/c.jpg", "above.jpg")
    links = {"loop": ".", "up": "..", "again.jpg": "a.jpg", "b.jpg": "../elsewhere/b.jpg"}
    links |= {"more": "../elsewhere", "twice": "../elsewhere", "broken.jpg": "../gone.jpg"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    assert names(tmp_path / "in") == ["a.jpg", "b.jpg", "broken.jpg", "more/c.jpg"]


def test_a_folder_can_be_left_out_even_through_links(tmp_path):
    make(tmp_path, "a.jpg", "out/a.jpg")
    (tmp_path / "shortcut").symlink_to("out")
    assert names(tmp_path, leave_out=tmp_path / "out") == ["a.jpg"]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path):
    make(tmp_path, "a.jpg", "b/x.jpg", "c.jpg")
    found = walk(tmp_path)
    next(found)
    (tmp_path / "b").rename(tmp_path / ".b")
    assert [path.name for path in found] == ["b", "c.jpg"]
    with pytest.raises(FileNotFoundError):
        names(tmp_path / "b")


def test_unsupported_media_are_reported_once_and_other_clutter_is_not(tmp_path):
    make(tmp_path, "a.jpg", "a.CR3", "b/c.jxl", "notes.txt", "._a.CR3")
    (tmp_path / "again.dng").symlink_to("a.CR3")
    reported = []
    found = names(tmp_path, on_unsupported=lambda *report: reported.append(report))
    assert found == names(tmp_path) == ["a.jpg"]
    assert reported == [(tmp_path / "a.CR3", "camera RAW"), (tmp_path / "b/c.jxl", "JPEG XL")]
