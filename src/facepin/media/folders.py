"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from facepin.files import StrPath
from facepin.media.images import SUFFIXES
from facepin.media.unsupported import unsupported_kind


def walk(
    folder: StrPath,
    suffixes: Container[str] = SUFFIXES,
    leave_out: StrPath | None = None,
    on_unsupported: Callable[[Path, str], object] | None = None,
) -> Iterator[Path]:
    """The files below `folder` with one of these lower-case suffixes, once each, by name.

    Hidden files and folders are left out. Links are followed unless they lead to something that
    the walk reaches anyway, or into the folder `leave_out`. A broken link or a subfolder that
    cannot be listed is yielded, so that reading it reports the fault.

    Args:
        folder: searched to any depth.
        suffixes: by default those of the pictures that can be read.
        leave_out: a folder not to enter, such as the one for a run's outputs.
        on_unsupported: called with the path and kind ("camera RAW") of each picture or video
            that is passed over because its format cannot be read.

    Raises:
        OSError: `folder` itself cannot be listed.

    Example:
        >>> [path.name for path in walk("examples/photos")]
        ['eileen_collins.jpg', 'grace_hopper.jpg']
    """
    root = Path(folder).resolve()
    covered = {str(root)}
    if leave_out is not None:
        covered.add(os.path.realpath(leave_out))

    def is_readable(name: str) -> bool:
        return name[name.rfind(".") :].lower() in suffixes

    def is_media(name: str) -> bool:
        return is_readable(name) or unsupported_kind(name) is not None

    def visit(current: Path, real: Path) -> Iterator[Path]:
        try:
            names, folders, links = _listing(current, is_media)
        except OSError:
            if real == root:
                raise
            yield current
            return
        prefix = os.path.join(real, "")  # noqa: PTH118 (a Path for each file would be slow)
        for name in names:
            target = prefix + name
            if name in links:
                target = os.path.realpath(target)
                above = map(str, Path(target).parents)
                if target in covered or root.is_relative_to(target) or covered.intersection(above):
                    continue
                covered.add(target)
            elif target in covered:
                continue
            if name in folders:
                yield from visit(current / name, Path(target))
            elif is_readable(name):
                yield current / name
            elif on_unsupported and (kind := unsupported_kind(name)):
                on_unsupported(current / name, kind)

    return visit(Path(folder), root)


def _listing(
    folder: Path, is_wanted: Callable[[str], bool]
) -> tuple[Iterator[str], set[str], set[str]]:
    """The wanted names in order, and which of them are folders and links."""
    names, folders, links = [], set(), set()
    with os.scandir(folder) as entries:
        for entry in entries:
            name, is_link = entry.name, entry.is_symlink()
            if name.startswith("."):
                continue
            if Path(entry).is_dir() if is_link else entry.is_dir():
                folders.add(name)
            elif not is_wanted(name) or not (is_link or entry.is_file()):
                continue
            names.append(name)
            if is_link:
                links.add(name)
    # One string takes a fifth of a list's memory, which tells in a folder of a million files.
    joined = "/".join(sorted(names))
    return (match[0] for match in re.finditer("[^/]+", joined)), folders, links
