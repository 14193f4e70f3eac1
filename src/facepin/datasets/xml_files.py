"""XML as a tree whose elements know their line, which ElementTree's own do not."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from facepin.errors import LabelError

_LINE = " line"  # no attribute's name can hold a space


def parse(text: str, path: Path) -> Element:
    """The root of `text`, which was read from `path`."""
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, attributes | {_LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise LabelError(f"{path}, line {error.lineno}: not valid XML: {cause}") from None
    return builder.close()


def line_of(element: Element) -> int:
    return int(element.attrib[_LINE])


def recorded_size(image: Element) -> dict[str, int]:
    """The `width` and `height` attributes that an element has."""
    return {side: int(image.attrib[side]) for side in ("width", "height") if side in image.attrib}
