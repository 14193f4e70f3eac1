"""`facepin label`, `convert` and `eval`."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from facepin.cli import options, page_options
from facepin.cli.apps import app, examples
from facepin.cli.label_options import (
    Labels,
    Overwrite,
    Pictures,
    SchemeName,
    Unconfirmed,
    load_scheme,
)
from facepin.errors import needs_extra

if TYPE_CHECKING:
    from facepin.faces import Faces


@app.command(
    epilog=examples(
        "facepin label photos/ --scheme clinic.json",
        "facepin label photos/ --landmarker clinic.onnx",
    )
)
def label(
    folder: Annotated[Path, typer.Argument(help="The photos, subfolders included.")],
    scheme: SchemeName = None,
    detector: options.Detector = "fast",
    landmarker: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="As for find. By default, one that suits the scheme."),
    ] = None,
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save here, not in FOLDER/labels.jsonl.")
    ] = None,
    port: page_options.Port = None,
    browser: page_options.Browser = True,
    follow_links: page_options.FollowLinks = False,
) -> None:
    """Label faces in a local web page, starting from a model's proposals."""
    with needs_extra("label"):
        from facepin.pages.labelling.app import open_session, server_for

    session = open_session(
        folder,
        load_scheme(scheme),
        labels,
        follow_links=follow_links,
        detector=detector,
        landmarker=landmarker,
        min_face=min_face,
        threshold=threshold,
    )
    server = server_for(session, port)
    page_options.report_links(session.folder.links_left_out)
    photos, file = len(session.folder.photos), session.store.path
    typer.echo(f"Photos: {photos:,}. Every edit is saved in {file}.", err=True)
    typer.echo(f"Label them at {server.address} and press Ctrl+C here when you have finished.")
    if browser and sys.stdout and sys.stdout.isatty():
        server.open_browser()
    with suppress(KeyboardInterrupt), session:
        server.run()
    if file.exists():
        typer.echo(f"\nTo train on them: {session.training_command}", err=True)


@app.command(
    epilog=examples(
        "facepin convert annotations.xml -o photos/labels.jsonl",
        "facepin convert photos/ -o faces.xml --to cvat",
        "facepin convert photos/ -o dataset/ --to yolo",
    )
)
def convert(
    labels: Labels,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .json (COCO) or .xml (imglab) file, or a folder.",
        ),
    ],
    to: Annotated[
        Literal["cvat", "labelme", "yolo", "pts", "asf"] | None,
        typer.Option(help="A folder's format, or cvat for an .xml file."),
    ] = None,
    scheme: SchemeName = None,
    pictures: Pictures = None,
    overwrite: Overwrite = False,
) -> None:
    """Convert labels between facepin's format and those of other tools.

    Reads JSON Lines, CSV, COCO, CVAT, Label Studio, labelme, DeepLabCut,
    imglab, YOLO, .pts, .asf and WIDER FACE.
    """
    from facepin import datasets
    from facepin.datasets.selection import count_model_labelled

    source, losses = datasets.convert(
        labels, output, to, scheme=load_scheme(scheme), pictures=pictures, overwrite=overwrite
    )
    for loss in losses:
        typer.echo(f"{loss}.", err=True)
    counts = f"{len(source.images):,} pictures, {len(list(source.faces())):,} faces"
    if proposals := count_model_labelled(source):
        counts += f" ({proposals:,} model-labelled)"
    if source.scheme:
        counts += f", scheme {source.scheme.name}"
    typer.echo(f"Wrote {output} from {counts}.", err=True)


@app.command(
    "eval",
    epilog=examples(
        "facepin eval check/ --landmarker clinic.onnx -o report.html",
        "facepin eval check/ --found results.jsonl -o figures.json",
    ),
)
def evaluate(
    labels: Labels,
    detector: options.Detector = "fast",
    landmarker: options.Landmarker = "fast",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .json file or an .html report; may be repeated."),
    ] = None,
    found: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score these results, and run no model.")
    ] = None,
    norm: Annotated[
        Literal["eyes", "size", "box"] | None,
        typer.Option(help="What errors are divided by. The scheme decides by default."),
    ] = None,
    scheme: SchemeName = None,
    pictures: Pictures = None,
    unconfirmed: Unconfirmed = False,
) -> None:
    """Measure a model against labels: landmark error, and average precision of boxes."""
    from facepin.evaluation import summary
    from facepin.evaluation.run import Models, run

    figures = run(
        labels,
        found or Models(detector, landmarker, min_face, threshold),
        outputs or (),
        scheme=load_scheme(scheme),
        pictures=pictures,
        norm=norm,
        unconfirmed=unconfirmed,
        progress=_with_progress_bar,
    )
    print(summary.as_text(figures))


def _with_progress_bar(results: Iterable["Faces"], total: int) -> Iterable["Faces"]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(results, "Scoring", total, console=console, transient=True, disable=hidden)
