"""`facepin anonymize`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from facepin.batch import anonymizing
from facepin.batch.inputs import or_standard_input
from facepin.cli import mask_options, options, run_options
from facepin.cli.apps import app, examples
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.painting import Method, Shape

_KEEP = "Leave this person clear: an id that `facepin find --draw` shows. May be repeated."


@app.command(
    epilog=examples(
        "facepin anonymize photos/ -o hidden/",
        "facepin anonymize clip.mp4 -o hidden.mp4 --method blur --keep-id 0",
        "facepin anonymize clip.mp4 -o hidden.mp4 --shape ellipse --save-masks masks.jsonl",
        "facepin anonymize clip.mp4 -o mended.mp4 --masks masks.jsonl",
    )
)
def anonymize(
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="PATH", help="A folder, or a file for one input."),
    ],
    paths: run_options.Paths = None,
    method: mask_options.Method = "solid",
    shape: mask_options.Shape = None,
    margin: mask_options.Margin = None,
    keep_id: Annotated[list[int] | None, typer.Option(metavar="ID", help=_KEEP)] = None,
    save_masks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the masks, as editable text.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Render these masks, and look for no faces.")
    ] = None,
    detector: options.Detector = RECALL_SETTINGS["detector"],
    min_face: options.MinFace = RECALL_SETTINGS["min_face"],
    threshold: options.Threshold = RECALL_SETTINGS["threshold"],
    device: options.Device = "cpu",
    jobs: run_options.Jobs = None,
    resume: run_options.Resume = False,
    overwrite: run_options.Overwrite = False,
    ray: run_options.Ray = None,
) -> None:
    """Write copies of photos and videos with every face hidden."""
    summary = anonymizing.anonymize(
        or_standard_input(paths),
        output,
        method=cast(Method, method),
        keep_ids=keep_id or (),
        shape=cast(Shape | None, shape),
        margin=margin,
        masks=masks,
        save_masks=save_masks,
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
