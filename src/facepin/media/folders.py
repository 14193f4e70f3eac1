"""Finding the pictures in a folder."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

from facepin.files import StrPath
from facepin.media.images import SUFFIXES


def walk(folder: StrPath, suffixes: Container[str] = SUFFIXES) -> Iterator[Path]:
    """The files below `folder` with one of these lower-case suffixes, once each, by name.

    Hidden files and folders are left out. Links are followed unless they lead to something that
    the walk reaches anyway.
    """
    roots = [Path(folder).resolve()]

    def visit(current: Path) -> Iterator[Path]:
        with os.scandir(current) as listing:
            entries = sorted((e.name, e.is_symlink(), e.is_dir()) for e in listing)
        for name, is_link, is_folder in entries:
            path = current / name
            if name.startswith(".") or not (is_folder or path.suffix.lower() in suffixes):
                continue
            if is_link:
                target = Path(os.path.realpath(path))
                leads_back = is_folder and roots[0].is_relative_to(target)
                if leads_back or any(target.is_relative_to(root) for root in roots):
                    continue
                roots.append(target)
            yield from visit(path) if is_folder else (path,)

    return visit(Path(folder))
