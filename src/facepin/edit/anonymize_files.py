"""Hiding the faces in a photo, an animation or a video file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import cycle
from pathlib import Path

from facepin.drafts import scratch_folder
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.file import MasksFile, fingerprint, write_scan
from facepin.edit.masks.frames import FrameMasks, Track
from facepin.edit.masks.keeping import Settled, settle
from facepin.edit.masks.kept_ids import KeptIds
from facepin.edit.masks.lines import Start, to_line
from facepin.edit.masks.painting import Method, Shape, check_style, margin_for
from facepin.edit.masks.rendering import SizedCover, render_pages, render_video
from facepin.edit.masks.scan import scan_pages, scan_video
from facepin.engine.finder import Finder, shared_finder
from facepin.errors import FacepinError
from facepin.files import StrPath, atomic, refuse_overwrite
from facepin.media.pages import Pages, read_pages
from facepin.media.video import is_video


def anonymize_file(
    source: StrPath,
    target: StrPath,
    finder: Finder | None = None,
    method: Method = "solid",
    keep_ids: Collection[int] = (),
    id_finder: Finder | None = None,
    on_frame: Callable[[], None] | None = None,
    *,
    shape: Shape | None = None,
    margin: float | None = None,
    masks: StrPath | MasksFile | None = None,
    save_masks: StrPath | None = None,
    name: str | None = None,
) -> int:
    """Write a copy of a photo, an animation or a video with its faces hidden.

    Args:
        source: the file.
        target: the copy, in the format that its suffix names.
        finder: finds the faces to hide; by default with settings that miss few.
        method: "solid" for black, "mosaic" or "blur".
        keep_ids: the people to leave clear: a video's track ids, or the places of a photo's faces
            among those that `id_finder` finds, from 0.
        id_finder: the finder that gave those ids; by default `Finder()`.
        on_frame: called once for each frame of a video, as the work goes on.
        shape: "rectangle" or "ellipse"; by default a rectangle, or what `masks` states.
        margin: as for `facepin.anonymize`.
        masks: a masks file to render, in place of looking for faces.
        save_masks: a masks file to write.
        name: what `save_masks` calls the source; by default its file's name.

    Returns:
        How many faces were hidden. In a video, one that leaves and returns counts again.

    Raises:
        BrokenVideoError: the video is cut off or damaged. `target` holds its good frames.
        FacepinError: a file cannot be read or written, no face has one of `keep_ids`, or `masks`
            is faulty, unfinished or for other footage. `target` is left as it was.

    Example:
        >>> anonymize_file("photo.jpg", "hidden.jpg", save_masks="masks.jsonl") >= 1
        True
        >>> _ = anonymize_file("photo.jpg", "blurred.jpg", method="blur", masks="masks.jsonl")
    """
    check_style(method, shape, margin)
    refuse_overwrite(target, [source])
    check_masks_options([Path(target)], masks, save_masks, keep_ids, margin)
    refuse_overwrite([Path(save_masks)] if save_masks else [], [source])
    document = None if is_video(source) else read_pages(source)
    with ExitStack() as stack:
        if masks is None:
            finder, shape = finder or shared_finder(**RECALL_SETTINGS), shape or "rectangle"
            margin = margin_for(shape, margin)
            kept = KeptIds(keep_ids, id_finder) if len(keep_ids) else None
            frames = _scan(source, document, finder, margin, kept)
            if kept is None and save_masks is None:
                # A video is read twice side by side: the scan runs some seconds ahead.
                settled = ((f.size, settle(f.masks, (), ())) for f in frames)
                stack.enter_context(closing(settled))
                return _render(source, document, target, settled, method, shape, on_frame)
            # Whether a mask is the kept person's may show only at its track's end.
            masks = save_masks or stack.enter_context(scratch_folder()) / "masks.jsonl"
            if on_frame and document is None:
                on_frame = _every_second_call(on_frame)
                frames = _counted(frames, on_frame)
            start, image = Start(fingerprint(source), shape, margin), name or Path(source).name
            with atomic(masks) as draft, draft.open("wb") as file:
                write_scan(file, image, start, frames)
                file.writelines(to_line(image, e) for e in (kept.edits(source) if kept else ()))
        masks = masks if isinstance(masks, MasksFile) else MasksFile(masks)
        section = masks.section_for(source)
        settled = ((frame.size, section.settled(frame)) for frame in masks.frames(section))
        return _render(source, document, target, settled, method, shape or section.shape, on_frame)


def check_masks_options(
    outputs: list[Path],
    masks: StrPath | MasksFile | None,
    save_masks: StrPath | None,
    keep_ids: Collection[int],
    margin: float | None,
) -> None:
    """Raise a `FacepinError` if an option would be without effect, or masks would be lost."""
    if masks is not None and (save_masks is not None or len(keep_ids) or margin is not None):
        raise FacepinError(
            "--masks renders its file as it is: leave out --save-masks, --keep-id and --margin"
        )
    refuse_overwrite(outputs, [masks.path if isinstance(masks, MasksFile) else masks or ""])
    if save_masks is not None and Path(save_masks).resolve() in map(Path.resolve, outputs):
        raise FacepinError(f"{save_masks} is the output too: give the masks a file of their own")


def _scan(
    source: StrPath, document: Pages | None, finder: Finder, margin: float, kept: KeptIds | None
) -> Iterator[FrameMasks]:
    if document is None:
        frames = scan_video(source, finder, margin, kept.see_frame if kept else None)
    else:
        frames = scan_pages(document, finder, margin)
        if kept and document.animated:
            raise FacepinError(f"{source}: an animation has no ids to keep: use `facepin review`")
        if kept:
            kept.see_photo(source)
    return kept.watch(frames) if kept else frames


def _render(
    source: StrPath,
    document: Pages | None,
    target: StrPath,
    frames: Iterable[tuple[tuple[int, int], Settled]],
    method: Method,
    shape: Shape,
    on_frame: Callable[[], None] | None,
) -> int:
    hidden: set[Track] = set()

    def covers() -> Iterator[SizedCover]:
        for size, settled in frames:
            hidden.update(mask.track for mask in settled.shown)
            yield SizedCover(settled.cover, size)

    if document is None:
        render_video(source, target, covers(), method, shape, on_frame)
    else:
        render_pages(source, document, target, covers(), method, shape)
    return len(hidden)


def _every_second_call(action: Callable[[], None]) -> Callable[[], None]:
    """For work that goes through the frames twice."""
    turns = cycle([False, True])
    return lambda: action() if next(turns) else None


def _counted(frames: Iterable[FrameMasks], on_frame: Callable[[], None]) -> Iterator[FrameMasks]:
    for frame in frames:
        on_frame()
        yield frame
