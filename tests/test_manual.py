"""The manual is current, its links lead somewhere, and every Python example runs.

Each example starts in a folder with `photo.jpg`, `photos/` (labelled), `clip.mp4` and a few more.
A page's blocks run in order. One that cannot run here has `<!-- not run: why -->` just above it.
"""

import doctest
import importlib
import json
import re
import runpy
import shutil
import textwrap
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.main import get_command

import facepin
from facepin import batch, datasets
from facepin.cli.commands import app
from facepin.engine.catalogue import model_path

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(<!-- not run: .*-->\n)?^ *```python\n((?s:.*?))^ *```$", re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SOURCES = sorted(ROOT.glob("src/facepin/**/*.py"))


def test_the_reference_is_current():
    tool = runpy.run_path(str(ROOT / "docs/tools/reference.py"))
    is_current = tool["page"]() == tool["PAGE"].read_text(encoding="utf-8")
    assert is_current, "docs/reference.md is out of date: run `make docs`"


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def links(page):
    """Each link within the project, as a path and an anchor."""
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    listed = {index.resolve()} | {target for target, _ in links(index)}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.resolve() not in listed] == []


def unknown_words(command_line):
    """The subcommand or options in it that `facepin` does not have."""
    command, words = get_command(app), command_line.split()[1:]
    while hasattr(command, "commands") and not words[0].startswith("-"):
        if words[0] not in command.commands:
            return words[:1]
        command = command.commands[words.pop(0)]
    known = {"--help"}.union(*(option.opts + option.secondary_opts for option in command.params))
    return [word for word in words if re.match(r"--?[a-z]", word) and word not in known]


def test_every_command_that_is_shown_exists():
    assert unknown_words("facepin train landmarks a/ -o a.onnx --minuets 1") == ["--minuets"]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    shell = "\n".join(re.findall(r"(?ms)^ *```sh\n(.*?)```", manual))
    shown = re.findall(r"\bfacepin [a-z][^&|\n]*", re.sub("#.*", "", shell))
    assert len(shown) > 50
    assert {line: words for line in shown if (words := unknown_words(line))} == {}


def blocks(text):
    return [textwrap.dedent(code) for skipped, code in BLOCK.findall(text) if not skipped]


def with_examples(paths):
    texts = {path: path.read_text(encoding="utf-8") for path in paths}
    chosen = [path for path, text in texts.items() if ">>> " in text or blocks(text)]
    return [pytest.param(path, id=path.relative_to(ROOT).as_posix()) for path in chosen]


@pytest.fixture
def names(clip, finder, portrait):
    """Fills the working folder, and gives what the examples take the reader to have."""
    for folder in ("photos", "examples/photos"):
        shutil.copytree(ROOT / "examples/photos", folder)
    shutil.copy("photos/grace_hopper.jpg", "photo.jpg")
    with Path("photos/labels.jsonl").open("w") as labels:
        for photo in sorted(Path("photos").glob("*.jpg")):
            face = finder.find(photo).to_records()[0] | {"model_labelled": False}
            print(json.dumps({"image": photo.name, "faces": [face]}), file=labels)
    datasets.write(datasets.read("photos"), "annotations.xml")
    Path("check").symlink_to("photos")
    Path("clinic.onnx").symlink_to(model_path("landmarker", "fast"))
    faces = finder.find(portrait)
    return {
        "facepin": facepin,
        "image": portrait,
        "frame": portrait,
        "seconds": 0.0,
        "faces": faces,
    }


def run(code, names, where):
    ray = nullcontext()
    if "import ray" in code:  # left to itself, Ray would start with its services on the network
        from facepin.batch.cluster import connected

        ray = connected("local", 1)
    with ray:
        exec(compile(code, where, "exec"), names)


@pytest.mark.parametrize("page", with_examples(PAGES))
def test_page(page, names):
    for number, code in enumerate(blocks(page.read_text(encoding="utf-8")), 1):
        run(code, names, f"block {number} of {page.name}")


@pytest.mark.parametrize("source", with_examples(SOURCES))
def test_docstrings(source, names, finder):
    parts = source.relative_to(ROOT / "src").with_suffix("").parts
    module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
    names |= {"batch": batch, "cv2": cv2, "np": np, "Path": Path, "finder": finder}
    names |= {"datasets": datasets, "labels": datasets.read("photos"), "paths": ["photo.jpg"]}
    names |= vars(module)
    for code in blocks(source.read_text(encoding="utf-8")):
        run(code, dict(names), f"an example in {source.name}")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(module, globs=names):
        assert runner.run(test).failed == 0
