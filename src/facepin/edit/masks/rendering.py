"""Writing a copy of a file with each frame's masks painted."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from facepin.edit.masks.frames import box_array
from facepin.edit.masks.painting import Cover, Method, Shape, hide, make_opaque
from facepin.errors import FacepinError
from facepin.files import StrPath
from facepin.media.pages import Pages, write_pages


class SizedCover(NamedTuple):
    """A cover, and the width and height of the frame that it was made for."""

    cover: Cover
    size: tuple[int, int]


def render_video(
    source: StrPath,
    target: StrPath,
    covers: Iterator[SizedCover],
    method: Method,
    shape: Shape,
    on_frame: Callable[[], None] | None,
) -> None:
    """Nothing is written unless `covers` has exactly one for each frame."""
    from facepin.media.video_reader import VideoReader
    from facepin.media.video_writer import rewriting

    with VideoReader(source) as clip, rewriting(clip, target) as out:
        for frame in clip.frames(out.copy_audio):
            cover = _next_cover(covers, frame.view_size, source)
            stored = (frame.to_stored(box_array(boxes)).tolist() for boxes in cover)
            hide(frame.pixels, Cover(*stored), method, shape)
            out.write(frame, frame.pixels)
            if on_frame:
                on_frame()
        _check_none_left(covers, source)


def render_pages(
    source: StrPath,
    document: Pages,
    target: StrPath,
    covers: Iterator[SizedCover],
    method: Method,
    shape: Shape,
) -> None:
    """As `render_video`, for the `document` that `source` holds. Its pixels are painted over."""
    # A scan may be looking ahead in these same pixels, so it must end first.
    sizes = [(page.rgb.shape[1], page.rgb.shape[0]) for page in document.pages]
    page_covers = [_next_cover(covers, size, source) for size in sizes]
    _check_none_left(covers, source)
    for page, cover in zip(document.pages, page_covers, strict=True):
        hide(page.rgb, cover, method, shape)
        if page.alpha is not None:
            make_opaque(page.alpha, cover, shape)
    write_pages(target, document)


def _next_cover(covers: Iterator[SizedCover], size: tuple[int, int], source: StrPath) -> Cover:
    sized = next(covers, None)
    if sized is None:
        raise FacepinError(f"{source}: it has more frames than the masks were made for")
    if sized.size != size:
        raise FacepinError(
            f"{source}: a frame's size is {size}, but its masks are for {sized.size}"
        )
    return sized.cover


def _check_none_left(covers: Iterator[SizedCover], source: StrPath) -> None:
    if next(covers, None):
        raise FacepinError(f"{source}: it has fewer frames than the masks were made for")
