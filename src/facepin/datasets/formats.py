"""The label formats, and how to tell which one a file or folder holds."""

import importlib
import re
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from facepin.datasets import unconfirmed, unfinished
from facepin.datasets.text import read_text
from facepin.errors import LabelError
from facepin.files import StrPath
from facepin.media.folders import walk

NATIVE = "labels.jsonl"
"""What `facepin label` writes in the folder of pictures."""


class Format(NamedTuple):
    """A label format. Its module has `read(source)`, and `text` or `files` if it is written."""

    title: str
    module_name: str
    suffixes: tuple[str, ...]
    signature: str = ""
    """A pattern that tells its text from that of other formats with the same suffix."""

    @property
    def module(self) -> ModuleType:
        """Imported on first use, as a command needs only one or two."""
        return importlib.import_module(f"facepin.datasets.{self.module_name}")


JSON_LINES = Format("JSON Lines", "jsonl", (".jsonl", ".ndjson"))
PARQUET = Format("Parquet", "parquet", (".parquet",))
DEEPLABCUT = Format("DeepLabCut", "deeplabcut", (".csv", ".tsv"), r'(?m)^"?bodyparts"?[,;\t|]')
TABLE = Format("CSV", "table", (".csv", ".tsv"))
LABEL_STUDIO = Format(
    "Label Studio",
    "label_studio",
    (".json",),
    r'(?s)\A\s*\[.*?"(annotations|completions|predictions|annotation_id)"\s*:',
)
LABELME = Format("labelme", "labelme", (".json",), r'"shapes"\s*:\s*\[')
COCO = Format("COCO", "coco", (".json",), r'"(images|annotations)"\s*:\s*\[')
IMGLAB = Format("dlib's imglab", "imglab", (".xml",), r"<dataset[\s/>]")
CVAT = Format("CVAT for images", "cvat", (".xml",), r"<annotations[\s/>]")
YOLO = Format("YOLO", "yolo", (".yaml", ".yml"))
FACE_FILES = Format("iBUG and IMM", "face_files", (".pts", ".asf"))
WIDER = Format("WIDER FACE", "wider", (".txt",))

# The first that fits a file is taken.
FORMATS = (
    JSON_LINES,
    PARQUET,
    DEEPLABCUT,
    TABLE,
    LABEL_STUDIO,
    COCO,
    LABELME,
    IMGLAB,
    CVAT,
    YOLO,
    FACE_FILES,
    WIDER,
)
SUFFIXES = tuple(dict.fromkeys(suffix for known in FORMATS for suffix in known.suffixes))
WHAT_IS_READ = "facepin reads " + ", ".join(
    f"{known.title} ({', '.join(known.suffixes)})" for known in FORMATS
)
DEEPLABCUT_FILES = "labeled-data/*/CollectedData_*.csv"


def locate(path: StrPath) -> tuple[Path, Format]:
    """Find the labels at a path.

    Args:
        path: a labels file, or a folder that holds labels.

    Returns:
        The file, or the folder of files, that holds them, and its format.

    Raises:
        LabelError: there are no labels in a known format, or several sets of them.

    Example:
        ```python
        file, format = datasets.locate("photos/")
        ```
    """
    path = Path(path)
    if not path.exists():
        raise LabelError(f"{path}: no such file or folder")
    if path.is_dir():
        return _locate_in_folder(path)
    if found := format_of(path):
        return path, found
    raise LabelError(f"{path} is in no known label format. {WHAT_IS_READ}")


def format_of(file: Path) -> Format | None:
    """The suffix says what kind of text it is, and the content which tool wrote it."""
    candidates = [known for known in FORMATS if file.suffix.lower() in known.suffixes]
    text = read_text(file) if len(candidates) > 1 else ""
    return next((known for known in candidates if re.search(known.signature, text)), None)


def is_companion(file: Path) -> bool:
    """Is it one of the files that facepin keeps beside labels?"""
    return file.name.endswith(("scheme.json", unconfirmed.NAME))


def _locate_in_folder(folder: Path) -> tuple[Path, Format]:
    if (folder / NATIVE).is_file():
        return folder / NATIVE, JSON_LINES
    unfinished.refuse([folder])
    if (folder / "data.yaml").is_file():
        return folder / "data.yaml", YOLO
    if any(walk(folder, FACE_FILES.suffixes)):
        return folder, FACE_FILES
    if any(folder.glob(DEEPLABCUT_FILES)):
        return folder, DEEPLABCUT
    sets = []
    for file in sorted(folder.glob("[!.]*")):
        found = format_of(file) if file.is_file() and not is_companion(file) else None
        if found is LABELME:
            return folder, LABELME
        if found not in (None, WIDER, PARQUET):  # these are more often notes and results
            sets.append(file)
    if len(sets) == 1:
        return locate(sets[0])
    if (folder / "labels").is_dir():
        return folder, YOLO
    if sets:
        raise LabelError(f"{folder} holds both {sets[0].name} and {sets[-1].name}: give one file")
    if LABELME in map(format_of, walk(folder, LABELME.suffixes)):
        return folder, LABELME
    raise LabelError(
        f"{folder} holds no labels: make some with `facepin label`, or give their file. "
        f"{WHAT_IS_READ}"
    )
