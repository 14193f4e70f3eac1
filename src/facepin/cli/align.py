"""`facepin align`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from facepin.batch import aligning
from facepin.batch.inputs import or_standard_input
from facepin.cli import options, run_options
from facepin.cli.apps import app, examples
from facepin.edit.templates import Template

_TEMPLATE = "arcface, ffhq, plain, passport, or group for one crop that holds every face."
_SIZE = "The crops' side, or their width and height, such as 350x450."
_MARGIN = "Room on each side, as a share of the box: 0.25 for plain, 0.75 for group."
_HEAD_HEIGHT = "From crown to chin, as a share of the crop's height."
_EYE_LINE = "How far down the eyes are, as a share of the crop's height."
_KEEP = "Keep only the faces that are"
_INSIDE = "Move or shrink a crop to stay inside the picture, instead of padding it black."


def _limit(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=_KEEP)


@app.command(
    epilog=examples(
        "facepin align photos/ -o crops/",
        "facepin align photos/ -o portraits/ --template ffhq --size 512",
        "facepin align me.jpg -o passport/ --template passport --largest",
        "facepin align photos/ -o good/ --min-size 80 --max-turn 25 --min-eye-open 0.12",
        "facepin align photos/ -o thumbnails/ --template group --size 320x180",
    )
)
def align(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the crops.")],
    paths: run_options.Paths = None,
    template: Annotated[str, typer.Option(help=_TEMPLATE)] = "arcface",
    size: Annotated[str | None, typer.Option(metavar="PX", help=_SIZE)] = None,
    margin: Annotated[float | None, typer.Option(metavar="SHARE", help=_MARGIN)] = None,
    head_height: Annotated[float | None, typer.Option(metavar="SHARE", help=_HEAD_HEIGHT)] = None,
    eye_line: Annotated[float | None, typer.Option(metavar="SHARE", help=_EYE_LINE)] = None,
    rotate: Annotated[bool, typer.Option(help="Turn each face upright.")] = True,
    inside: Annotated[bool, typer.Option("--inside", help=_INSIDE)] = False,
    min_size: Annotated[float | None, _limit("PX", "Large, such as 80.")] = None,
    min_sharpness: Annotated[float | None, _limit("S", "Sharp, such as 0.45.")] = None,
    max_turn: Annotated[float | None, _limit("DEGREES", "Frontal, such as 25.")] = None,
    min_eye_open: Annotated[float | None, _limit("RATIO", "Open-eyed, such as 0.12.")] = None,
    max_cut_off: Annotated[float | None, _limit("SHARE", "In the frame, such as 0.02.")] = None,
    max_covered: Annotated[float | None, _limit("SHARE", "Uncovered, such as 0.1.")] = None,
    largest: Annotated[
        bool,
        typer.Option(
            "--largest", help="The largest of those in each photo.", rich_help_panel=_KEEP
        ),
    ] = False,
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
    """Write an upright crop of every face in photos."""
    summary = aligning.align(
        or_standard_input(paths),
        output,
        template=cast(Template, template),
        size=size,
        margin=margin,
        head_height=head_height,
        eye_line=eye_line,
        rotate=rotate,
        inside=inside,
        min_size=min_size,
        min_sharpness=min_sharpness,
        max_turn=max_turn,
        min_eye_open=min_eye_open,
        max_cut_off=max_cut_off,
        max_covered=max_covered,
        largest=largest,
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
