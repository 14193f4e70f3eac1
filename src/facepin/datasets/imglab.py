"""dlib's imglab XML: whole pixels, and boxes that hold their last row and column."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import arranged
from facepin.datasets.text import as_box, as_points, at, flagged_points, numbers, read_text
from facepin.errors import LabelError
from facepin.schemes import Scheme

_SIDES = frozenset({"width", "height"})
_PARENTS = {"dataset": None, "image": "images", "box": "image", "part": "box"}


def read(path: Path, scheme: Scheme | None) -> Labels:
    images: list[LabelledImage] = []
    parts: list[tuple[LabelledFace, dict[str, Any]]] = []
    open_tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        with at(path, parser.CurrentLineNumber):
            parent = open_tags[-1] if open_tags else None
            if parent is None and tag != "dataset":
                raise ValueError(f"expected imglab's <dataset>, got <{tag}>")
            if _PARENTS.get(tag, parent) != parent:
                raise ValueError(f"<{tag}> cannot be inside <{parent}>")
            open_tags.append(tag)
            if tag == "image":
                size = {k: int(v) for k, v in attributes.items() if k in _SIDES}
                images.append(LabelledImage.named(attributes["file"], size))
            elif tag == "box":
                images[-1].faces.append(_face(attributes))
                parts.append((images[-1].faces[-1], {}))
            elif tag == "part":
                name, points = attributes["name"].strip(), parts[-1][1]
                if name in points:
                    raise ValueError(f"the part {name!r} is in this box twice")
                points[name] = as_points([numbers([attributes["x"], attributes["y"]])])[0]

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_tags.pop()
    try:  # as text, because dlib declares ISO-8859-1 but writes file names as they are, in UTF-8
        parser.Parse(read_text(path), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise LabelError(f"{path}, line {error.lineno}: not valid XML: {cause}") from None
    with at(path):
        names = sorted({name for _, points in parts for name in points})  # as dlib orders them
        return Labels(images, arranged(parts, names, scheme))


def _face(attributes: dict[str, str]) -> LabelledFace:
    left, top, width, height = numbers(attributes[k] for k in ("left", "top", "width", "height"))
    face = LabelledFace(as_box([left, top, left + width - 1, top + height - 1]))
    if attributes.get("ignore", "0").lower() in ("1", "true"):
        face.sets = ()
    if "detection_score" in attributes:
        (face.extra["score"],) = numbers([attributes["detection_score"]])
        face.model_labelled = True
    return face


def text(labels: Labels) -> Iterator[str]:
    """dlib orders parts by name as text, so they are named by numbers of one length."""
    digits = max(2, len(str(len(labels.scheme) - 1)))
    yield "<?xml version='1.0' encoding='UTF-8'?>\n<dataset>\n<images>\n"
    for image in labels.images:
        yield f"  <image file={quoteattr(image.path.as_posix())}>\n"
        for face in image.faces:
            assert face.bounds is not None
            left, top, right, bottom = map(round, face.bounds.tolist())
            size = f"width='{right - left + 1}' height='{bottom - top + 1}'"
            marks = " ignore='1'" if face.ignored else ""
            if face.model_labelled:
                marks += f" detection_score='{face.extra.get('score', 1)}'"
            yield f"    <box top='{top}' left='{left}' {size}{marks}>\n"
            for i, (x, y, flag) in enumerate(flagged_points(face, len(labels.scheme))):
                if flag:
                    yield f"      <part name='{i:0{digits}}' x='{round(x)}' y='{round(y)}'/>\n"
            yield "    </box>\n"
        yield "  </image>\n"
    yield "</images>\n</dataset>\n"
