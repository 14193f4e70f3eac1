"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from facepin.files import StrPath
from facepin.media.images import SUFFIXES


def walk(
    folder: StrPath, suffixes: Container[str] = SUFFIXES, leave_out: StrPath | None = None
) -> Iterator[Path]:
    """The files below `folder` with one of these lower-case suffixes, once each, by name.

    Hidden files and folders are left out. Links are followed unless they lead to something that
    the walk reaches anyway, or into the folder `leave_out`. A broken link or a subfolder that
    cannot be listed is yielded, so that reading it reports the fault.
    """
    root = Path(folder).resolve()
    covered = {str(root)}
    if leave_out is not None:
        covered.add(os.path.realpath(leave_out))

    def visit(current: Path, real: Path) -> Iterator[Path]:
        try:
            names, folders, links = _listing(current, suffixes)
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
            else:
                yield current / name

    return visit(Path(folder), root)


def _listing(folder: Path, suffixes: Container[str]) -> tuple[Iterator[str], set[str], set[str]]:
    """The wanted names in order, and which of them are folders and links."""
    names, folders, links = [], set(), set()
    with os.scandir(folder) as entries:
        for entry in entries:
            name, is_link = entry.name, entry.is_symlink()
            if name.startswith("."):
                continue
            if Path(entry).is_dir() if is_link else entry.is_dir():
                folders.add(name)
            elif name[name.rfind(".") :].lower() not in suffixes or not (
                is_link or entry.is_file()
            ):
                continue
            names.append(name)
            if is_link:
                links.add(name)
    # One string takes a fifth of a list's memory, which tells in a folder of a million files.
    joined = "/".join(sorted(names))
    return (match[0] for match in re.finditer("[^/]+", joined)), folders, links
