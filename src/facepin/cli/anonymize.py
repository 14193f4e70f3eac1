"""`facepin anonymize`."""

from typing import Annotated, cast

import typer

from facepin import batch
from facepin.batch.inputs import or_standard_input
from facepin.cli import options, run_options
from facepin.cli.apps import app, examples
from facepin.edit.anonymize import RECALL_SETTINGS, Method

_KEEP = "Leave this track of a video clear: an id from `facepin find`. May be repeated."


@app.command(
    epilog=examples(
        "facepin anonymize photos/ -o hidden/",
        "facepin anonymize clip.mp4 -o hidden.mp4 --method blur --keep-id 0",
    )
)
def anonymize(
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="PATH", help="A folder, or a file for one input."),
    ],
    paths: run_options.Paths = None,
    method: Annotated[str, typer.Option(help="solid, mosaic or blur.")] = "solid",
    keep_id: Annotated[list[int] | None, typer.Option(metavar="ID", help=_KEEP)] = None,
    detector: options.Detector = "fast",
    min_face: options.MinFace = RECALL_SETTINGS["min_face"],
    threshold: options.Threshold = RECALL_SETTINGS["threshold"],
    device: options.Device = "cpu",
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Write copies of photos and videos with every face hidden."""
    summary = batch.anonymize(
        or_standard_input(paths),
        output,
        method=cast(Method, method),
        keep_ids=keep_id or (),
        detector=detector,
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
