"""What the commands that train and study the papers' systems share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from facepin.files import atomic, refuse_overwrite, require_suffix


def _checked_effort(effort: float) -> float:
    if not 0 < effort <= 1000:
        raise typer.BadParameter("give a number above 0 and up to 1000")
    return effort


Model = Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")]
Page = Annotated[Path, typer.Option("--output", "-o", help="The .html file to write.")]
Effort = Annotated[
    float, typer.Option(callback=_checked_effort, help="Multiplies the length of training.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]


@contextmanager
def writing(output: Path, suffix: str, labels: Path) -> Iterator[Path]:
    """Finds out before the training that the output cannot be written."""
    require_suffix(output, suffix)
    refuse_overwrite(output, [labels])
    with atomic(output) as draft:
        draft.touch()
        yield draft
    typer.echo(f"Wrote {output}", err=True)
