import io
import sys
from pathlib import Path

import pyarrow.fs
import pytest

from facepin import batch
from facepin.batch import remote
from facepin.batch.inputs import Inputs
from facepin.batch.tasks import MEDIA_SUFFIXES


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def listed(paths="-"):
    return [task.name for task in Inputs(paths, MEDIA_SUFFIXES, None).tasks()]


@pytest.mark.parametrize(
    "listing",
    [" a.jpg \n\tb c.jpg\xa0\n  \n", "a.jpg\rb c.jpg\r", '"a.jpg"\r\n"b c.jpg"', "a.jpg\0b c.jpg"],
)
def test_a_list_as_people_save_it_gives_the_same_names(here, pipe, listing):
    pipe(listing.encode())
    assert listed() == ["a.jpg", "b c.jpg"]


@pytest.mark.parametrize("argument", [".", "*"])
def test_text_that_shares_a_videos_suffix_is_no_input(put, clip, argument):
    put("a.jpg")
    Path("a.asf").write_bytes(b"# AAM Shape File\r\n58\r\n0\t0\t0.37\r\n")
    Path("page.ts").write_text("export const größe = 1;\n", "utf-8")
    Path(clip).rename("film.asf")
    Path("empty.ts").touch()
    assert listed(argument) == ["a.jpg", "empty.ts", "film.asf"]


def test_spaces_that_are_part_of_a_name_stay(put, pipe):
    put(" a.jpg", "a.jpg")
    pipe(b" a.jpg\n")
    assert listed() == [" a.jpg"]


def test_short_names_between_nuls_are_not_taken_for_utf_16(put, pipe):
    put("a.jpg")
    pipe(b"1\x002\x00.\x00./a.jpg\x00")
    assert listed() == ["1", "2", "a.jpg", "./a.jpg"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["a.jpg\r\n", "./顔.jpg", "photos\n"])
def test_a_utf_16_list_is_refused_before_any_work(run, put, pipe, encoding, text):
    put("a.jpg")
    pipe(text.encode(encoding))
    result = run("find", "-")
    assert (result.code, result.out, "UTF-16" in result.err) == (1, "", True)


@pytest.mark.parametrize("argument", ["in", "in/*", "in/**/*.*", "uri"])
def test_unsupported_media_are_counted(run, here, put, argument):
    put("in/a.jpg", "in/a.CR3", "in/b.nef", "in/c.jxl", "in/notes.txt")
    argument = (here / "in").as_uri() if argument == "uri" else argument
    result = run("find", argument)
    assert (result.code, len(result.records)) == (0, 1)
    assert "2 camera RAW" in result.err
    assert "0 failed, 3 skipped" in result.err
    Path("in/a.jpg").unlink()
    result = run("find", argument)
    assert (result.code, result.out, "only unsupported" in result.err) == (1, "", True)


def test_align_counts_the_videos_that_it_leaves_out(put, clip):
    put("a.jpg")
    summary = batch.align(".", "out")
    assert (summary.ok, summary.skipped.counts) == (True, {"video": 1})


def test_a_bucket_is_listed_without_a_request_for_each_object(here, put, monkeypatch):
    requests = []

    class Counting:
        def get_file_info(self, path):
            requests.append(path)
            return pyarrow.fs.LocalFileSystem().get_file_info(path)

    put(*(f"in/{folder}/{i}.jpg" for folder in "ab" for i in range(20)))
    monkeypatch.setattr(remote, "_system", lambda uri: (Counting(), ""))
    tasks = list(Inputs((here / "in").as_uri(), MEDIA_SUFFIXES, None).tasks())
    assert len({task.name for task in tasks if task.version()}) == 40
    assert len(requests) == 4  # the argument's kind, and three folders
