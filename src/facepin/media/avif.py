"""The crop and colour tags of an AVIF file, which Pillow does not report."""

import struct
from collections.abc import Iterator
from typing import Any

_VERSION_SIZE = 4  # a version byte and three of flags, with which some boxes start


def ignored_properties(content: bytes, width: int, height: int) -> dict[str, Any]:
    """The main picture's "crop" (left, top, right, bottom) and "cicp" (primaries, transfer)."""
    found: dict[str, Any] = {}
    for kind, data in _main_properties(memoryview(content)):
        if kind == b"colr" and bytes(data[:4]) == b"nclx":
            found["cicp"] = struct.unpack_from(">HH", data, 4)
        elif kind == b"clap":
            found["crop"] = _clean_aperture(data, width, height)
    return found


def _clean_aperture(data: memoryview, width: int, height: int) -> tuple[int, int, int, int] | None:
    """None for one that does not fit in the picture, which viewers ignore."""
    numbers = struct.unpack_from(">8i", data)
    if not all(numbers[1::2]):
        return None
    shown_width, shown_height, shift_x, shift_y = (
        top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)
    )
    left = round((width - shown_width) / 2 + shift_x)
    top = round((height - shown_height) / 2 + shift_y)
    right, bottom = left + round(shown_width), top + round(shown_height)
    fits = 0 <= left < right <= width and 0 <= top < bottom <= height
    return (left, top, right, bottom) if fits else None


def _main_properties(content: memoryview) -> list[tuple[bytes, memoryview]]:
    """Thumbnails and transparency are items too, with properties of their own."""
    meta = dict(_boxes(dict(_boxes(content)).get(b"meta", content[:0])[_VERSION_SIZE:]))
    if b"pitm" not in meta or b"iprp" not in meta:  # an animation need not have a still picture
        return []
    main_item = int.from_bytes(meta[b"pitm"][_VERSION_SIZE:])
    tables = dict(_boxes(meta[b"iprp"]))
    properties, links = list(_boxes(tables[b"ipco"])), tables[b"ipma"]
    item_size, link_size = 4 if links[0] else 2, 2 if links[3] & 1 else 1
    index_mask = (1 << (8 * link_size - 1)) - 1  # the top bit marks an essential property
    at = _VERSION_SIZE + 4  # past the number of items
    while at < len(links):
        item, first = int.from_bytes(links[at : at + item_size]), at + item_size + 1
        at = first + links[first - 1] * link_size
        if item == main_item:
            starts = range(first, at, link_size)
            indices = (int.from_bytes(links[i : i + link_size]) & index_mask for i in starts)
            return [properties[index - 1] for index in indices if index]
    return []


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        (size, kind), header_size = struct.unpack_from(">I4s", data), 8
        if size == 1:
            size, header_size = int.from_bytes(data[8:16]), 16
        size = size or len(data)
        yield kind, data[header_size:size]
        data = data[size:]
