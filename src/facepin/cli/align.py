"""`facepin align`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from facepin import batch
from facepin.batch.inputs import or_standard_input
from facepin.cli import options, run_options
from facepin.cli.apps import app, examples
from facepin.edit.align import MARGIN, Template

_SIZE = "The crops' side: by default 112, 1024 and 256 for the three templates."


@app.command(
    epilog=examples(
        "facepin align photos/ -o crops/",
        "facepin align photos/ -o portraits/ --template ffhq --size 512",
    )
)
def align(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the crops.")],
    paths: run_options.Paths = None,
    template: Annotated[str, typer.Option(help="arcface, ffhq or plain.")] = "arcface",
    size: Annotated[int | None, typer.Option(metavar="PX", help=_SIZE)] = None,
    margin: Annotated[float, typer.Option(help="Room round a plain crop, in boxes.")] = MARGIN,
    detector: options.Detector = "fast",
    landmarker: options.Landmarker = "fast",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    device: options.Device = "cpu",
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Write an upright square crop of every face in photos."""
    summary = batch.align(
        or_standard_input(paths),
        output,
        template=cast(Template, template),
        size=size,
        margin=margin,
        detector=detector,
        landmarker=landmarker,
        min_face=min_face,
        threshold=threshold,
        device=device,
        jobs=jobs,
        resume=resume,
        overwrite=overwrite,
        ray=ray,
        progress=True,
    )
    raise typer.Exit(0 if summary.ok else 1)
