"""`facepin align` and `anonymize`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from facepin.cli import options, run_options
from facepin.cli.apps import app
from facepin.edit.align import MARGIN, checked_size
from facepin.edit.anonymize import RECALL_SETTINGS, check_method
from facepin.errors import FacepinError

if TYPE_CHECKING:
    from facepin.batch.destination import Destination
    from facepin.batch.inputs import Inputs
    from facepin.batch.results import Journal

CROP_LIST, RECEIPTS = "crops.jsonl", ".anonymized.jsonl"
_SIZE = "The crops' side: by default 112, 1024 and 256 for the three templates."
_KEEP = "Leave this track of a video clear: an id from `facepin find`. May be repeated."


@app.command()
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
    from facepin.batch.formats import JsonLines
    from facepin.batch.inputs import Inputs
    from facepin.batch.jobs import Align
    from facepin.batch.models import Models
    from facepin.batch.results import Journal, Policy
    from facepin.cli.running import Run
    from facepin.faces import Faces
    from facepin.media.images import SUFFIXES

    size = checked_size(template, size, margin)
    inputs = Inputs(paths, SUFFIXES, output)
    models = Models(detector, landmarker, min_face, threshold, device)
    if models.scheme().five is None:
        models = replace(models, landmarker=None)
        _ = Faces.empty(models.scheme()).five_points  # raises if the detector has none either
        print(
            f"{landmarker} lacks the five points to align by: using the detector's", file=sys.stderr
        )
    settings = models.fingerprint() | {"template": template, "size": size, "margin": margin}
    policy = Policy(settings | {"root": str(inputs.root)}, resume, overwrite)
    results = Journal(output / CROP_LIST, JsonLines(), policy)
    job = Align(models, results.format, _folder(output, inputs, results), template, size, margin)
    Run(job, inputs, results, jobs, ray).to_the_end()


@app.command()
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
    from facepin.batch.destination import Destination, refuse_nonlocal
    from facepin.batch.formats import Receipts
    from facepin.batch.inputs import Inputs
    from facepin.batch.jobs import MEDIA_SUFFIXES, Anonymize, is_video
    from facepin.batch.models import Models
    from facepin.batch.results import Journal, NoResults, Policy
    from facepin.batch.tasks import Task, key
    from facepin.cli.running import Run
    from facepin.files import refuse_overwrite

    check_method(method)
    target, kept = Path(output), tuple(sorted(keep_id or ()))
    refuse_nonlocal(target)
    inputs = Inputs(paths, MEDIA_SUFFIXES, target)
    one_video = inputs.lone_file is not None and is_video(Task(inputs.lone_file))
    if kept and not one_video:
        raise FacepinError("--keep-id needs one video as the input: each video has its own ids")
    models = Models(detector, RECALL_SETTINGS["landmarker"], min_face, threshold, device)
    settings: dict[str, Any] = models.fingerprint() | {"method": method, "kept ids": list(kept)}
    policy = Policy(settings | {"root": key(str(inputs.root)).hex()}, resume, overwrite)
    names_folder = target.is_dir() or output.endswith(("/", os.sep)) or not target.suffix
    if names_folder and inputs.lone_file is not None and not resume:
        # With no list of finished inputs, a shell loop can fill one folder file by file.
        folder = Destination.checked(target, inputs, overwrite)
        job = Anonymize(models, Receipts(), folder, method, kept, overwrite)
        Run(job, inputs, NoResults(), jobs, ray).to_the_end()
        return
    if names_folder or (inputs.lone_file is None and target.suffix.lower() not in MEDIA_SUFFIXES):
        results = Journal(target / RECEIPTS, Receipts(), policy)
        folder = _folder(target, inputs, results)
        job = Anonymize(models, Receipts(), folder, method, kept, folder.replace)
        Run(job, inputs, results, jobs, ray).to_the_end()
        return
    if inputs.lone_file is None:
        raise FacepinError(f"{output} names one file: for several inputs, give a folder")
    refuse_overwrite(target, inputs.arguments)
    if target.exists() and not (overwrite or resume):
        raise FacepinError(f"{target} exists: add --overwrite to replace it")
    job = Anonymize(models, Receipts(), target, method, kept, overwrite)
    Run(job, inputs, NoResults(), jobs, ray).to_the_end()


def _folder(output: Path, inputs: "Inputs", results: "Journal") -> "Destination":
    from facepin.batch.destination import Destination

    folder = Destination.checked(output, inputs, results.policy.overwrite)
    among_inputs = any(output.resolve().is_relative_to(f.resolve()) for f in inputs.folders)
    if among_inputs and not results.path.exists() and any(output.glob("[!.]*")):
        raise FacepinError(f"{output} lies among the inputs and holds other files: choose another")
    return folder
