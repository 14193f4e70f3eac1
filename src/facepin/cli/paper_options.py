"""What the commands that train and study models share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from facepin.errors import FacepinError
from facepin.files import atomic, refuse_overwrite, require_suffix

PAPERS_PANEL = "The papers' systems"
"""The heading under which `facepin train --help` lists them."""


def _checked_effort(effort: float) -> float:
    if not 0 < effort <= 1000:
        raise typer.BadParameter("give a number above 0 and up to 1000")
    return effort


Model = Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")]
Page = Annotated[Path, typer.Option("--output", "-o", help="The .html file to write.")]
Effort = Annotated[
    float, typer.Option(callback=_checked_effort, help="Multiplies the length of training.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the random numbers.")]


def check_output(output: Path, suffix: str, labels: Path, overwrite: bool) -> None:
    """Finds out before the training that the output must not be written."""
    refuse_overwrite(output, [labels])
    require_suffix(output, suffix)
    if output.exists() and output.stat().st_size and not overwrite:
        raise FacepinError(f"{output} exists: choose another name, or replace it with --overwrite")


@contextmanager
def writing(output: Path, suffix: str, labels: Path, overwrite: bool) -> Iterator[Path]:
    """Yields the draft of `output`, which is made at once to show that it can be."""
    check_output(output, suffix, labels, overwrite)
    with atomic(output) as draft:
        draft.touch()
        yield draft
    typer.echo(f"Wrote {output}", err=True)


def report_draft(output: Path, labels: Path) -> AbstractContextManager[Path]:
    """As `writing`, for a study's page, which replaces an earlier one."""
    return writing(output, ".html", labels, overwrite=True)
