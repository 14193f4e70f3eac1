"""dlib's imglab XML: whole pixels, and boxes that hold their last row and column.

dlib ignores EXIF, so coordinates are those of the stored pixels. It also escapes nothing when it
writes, and unescapes nothing when it reads.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

from facepin.datasets import xml_files
from facepin.datasets.labels import LabelledFace, LabelledImage, Labels
from facepin.datasets.naming import NamedPoints, place_named_points
from facepin.datasets.orientation import to_upright, with_checked_sizes
from facepin.datasets.places import Source
from facepin.datasets.text import as_box, as_point, faults_at, flagged_points, numbers, read_text

_PARENTS = {"image": "images", "box": "image", "part": "box"}
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_FILE_NAME = re.compile(r"(?<=<image file=').*?(?='(?:\s+\w+=(?:'[^']*'|\"[^\"]*\"))*\s*/?>)")


def read(source: Source) -> Labels:
    path = source.path
    # As UTF-8, because dlib declares ISO-8859-1 but writes file names as they are.
    root = xml_files.parse(_as_valid_xml(read_text(path)), path)
    _check_nesting(root, path)
    images, faces = [], []
    for element in root.iter("image"):
        with faults_at(path, xml_files.line_of(element)):
            image = LabelledImage.named(element.attrib["file"], xml_files.recorded_size(element))
        own_faces = [_face(box, path) for box in element.iter("box")]
        image.faces = [face for face, _ in own_faces]
        images.append(image)
        faces += own_faces
    with faults_at(path):
        names = sorted({name for _, points in faces for name in points})  # as dlib orders them
        scheme = place_named_points(faces, names, source.scheme)
    source.locate_pictures(images)
    return Labels(with_checked_sizes(list(map(to_upright, images)), path), scheme)


def _as_valid_xml(text: str) -> str:
    """Escapes what dlib left bare. What another program escaped stays as it is."""
    text = _FILE_NAME.sub(lambda name: name[0].replace("'", "&apos;").replace("<", "&lt;"), text)
    return _BARE_AMPERSAND.sub("&amp;", text)


def _check_nesting(root: Element, path: Path) -> None:
    for parent in root.iter():
        for child in parent:
            if _PARENTS.get(child.tag, parent.tag) != parent.tag:
                with faults_at(path, xml_files.line_of(child)):
                    raise ValueError(f"<{child.tag}> cannot be inside <{parent.tag}>")


def _face(box: Element, path: Path) -> NamedPoints:
    with faults_at(path, xml_files.line_of(box)):
        sides = (box.attrib[key] for key in ("left", "top", "width", "height"))
        left, top, width, height = numbers(sides)
        face = LabelledFace(as_box([left, top, left + width - 1, top + height - 1]))
        if box.get("ignore", "0").lower() in ("1", "true"):
            face.sets = ()
        if "detection_score" in box.attrib:
            (face.extra["score"],) = numbers([box.attrib["detection_score"]])
            face.model_labelled = True
    points = {}
    for part in box:
        if part.tag == "part":
            with faults_at(path, xml_files.line_of(part)):
                name = part.attrib["name"].strip()
                if name in points:
                    raise ValueError(f"the part {name!r} is in this box twice")
                points[name] = as_point([part.attrib["x"], part.attrib["y"]])
    return face, points


def text(labels: Labels) -> Iterator[str]:
    """dlib orders parts by name as text, so they are named by numbers of one length."""
    digits = max(2, len(str(len(labels.scheme) - 1)))
    yield "<?xml version='1.0' encoding='UTF-8'?>\n<dataset>\n<images>\n"
    for image in labels.images:
        name = quoteattr(image.path.as_posix()).replace("&amp;", "&")
        yield f"  <image file={name}>\n"
        for face in image.faces:
            yield f"    <box {_box_attributes(face)}>\n"
            for i, (x, y, flag) in enumerate(flagged_points(face, len(labels.scheme))):
                if flag:
                    yield f"      <part name='{i:0{digits}}' x='{round(x)}' y='{round(y)}'/>\n"
            yield "    </box>\n"
        yield "  </image>\n"
    yield "</images>\n</dataset>\n"


def _box_attributes(face: LabelledFace) -> str:
    assert face.bounds is not None
    left, top, right, bottom = map(round, face.bounds.tolist())
    attributes = f"top='{top}' left='{left}' width='{right - left + 1}' height='{bottom - top + 1}'"
    if face.ignored:
        attributes += " ignore='1'"
    if face.model_labelled:
        attributes += f" detection_score='{face.extra.get('score', 1)}'"
    return attributes
