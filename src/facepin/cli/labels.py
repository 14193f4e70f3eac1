"""`facepin label`, `convert` and `eval`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from facepin.cli import options
from facepin.cli.apps import app
from facepin.engine.finder import Finder
from facepin.errors import FacepinError, LabelError, needs_extra
from facepin.files import atomic, refuse_overwrite
from facepin.schemes import Scheme

_POINTS_ON_SCREEN = 20
_WHOLE_CURVE = 0.02

LabelsPath = Annotated[Path, typer.Argument(help="A labels file, or a folder that holds labels.")]
SchemeName = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="The points' names. By default, the labels' own."),
]
Pictures = Annotated[
    Path | None,
    typer.Option("--images", metavar="DIR", help="Where the pictures are, if not by the labels."),
]


class FolderFormat(StrEnum):
    pts = "pts"
    asf = "asf"
    yolo = "yolo"


class Norm(StrEnum):
    eyes = "eyes"
    size = "size"
    box = "box"


@app.command()
def label(
    folder: Annotated[Path, typer.Argument(help="The photos, subfolders included.")],
    scheme: SchemeName = None,
    detector: options.Detector = "fast",
    landmarker: options.Landmarker = "fast",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save here, not in FOLDER/labels.jsonl.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8765 if it is free.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a web browser.")] = True,
    follow_links: Annotated[
        bool, typer.Option("--follow-links", help="Show photos that links lead to outside FOLDER.")
    ] = False,
) -> None:
    """Label faces in a local web page, starting from a model's proposals."""
    import webbrowser
    from threading import Thread

    with needs_extra("label"):
        from facepin.pages.labelling.server import listen, serve
        from facepin.pages.labelling.session import Session

    finder = Finder(detector, landmarker, min_face, threshold, threads=1)
    session = Session(folder, finder, _scheme(scheme), labels, follow_links)
    listener = listen(port)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    if session.links_left_out:
        _say(f"Links out of the folder, skipped without --follow-links: {session.links_left_out:,}")
    _say(f"Photos: {len(session.photos):,}. Every edit is saved in {session.store.path}.")
    print(f"Label them at {address} and press Ctrl+C here when you have finished.", flush=True)
    if browser and sys.stdout.isatty():
        Thread(target=webbrowser.open, args=[address], daemon=True).start()
    try:
        serve(session, listener)
    except KeyboardInterrupt:
        if session.store.path.exists():
            _say(f"\nTo train on them: {session.training_command}")


@app.command()
def convert(
    labels: LabelsPath,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .xml (imglab), .json (COCO) or .csv file, or a folder.",
        ),
    ],
    to: Annotated[FolderFormat | None, typer.Option(help="The format of a folder.")] = None,
    scheme: SchemeName = None,
    pictures: Pictures = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Convert labels: JSON Lines, .pts, .asf, imglab, COCO, YOLO pose, CSV, or from WIDER FACE."""
    from facepin import datasets

    source = datasets.read(labels, _scheme(scheme), pictures)
    refuse_overwrite(output, [datasets.locate(labels)[0]] if not to else [])
    if output.is_file() and output.stat().st_size and not overwrite:
        raise FacepinError(f"{output} exists, and may hold labels: --overwrite replaces it")
    for loss in datasets.write(source, output, to.value if to else None):
        _say(f"{loss}.")
    faces = list(source.faces())
    unconfirmed = sum(face.model_labelled for face in faces)
    _say(
        f"Wrote {output} from {len(source.images):,} pictures, {len(faces):,} faces"
        + (f" ({unconfirmed:,} model-labelled)" if unconfirmed else "")
        + (f", scheme {source.scheme.name}." if source.scheme else ".")
    )


@app.command("eval")
def evaluate(
    labels: LabelsPath,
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
        Norm | None, typer.Option(help="What errors are divided by. The scheme decides by default.")
    ] = None,
    scheme: SchemeName = None,
    pictures: Pictures = None,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="Score against model-labelled faces too.")
    ] = False,
) -> None:
    """Measure a model against labels: landmark error, and average precision of boxes."""
    from rich.console import Console
    from rich.progress import track

    from facepin import datasets
    from facepin.evaluation import judging, summary
    from facepin.evaluation.results import from_results

    truth = datasets.read(labels, _scheme(scheme), pictures)
    for output in outputs or ():
        refuse_overwrite(
            output, [datasets.locate(labels)[0], datasets.scheme_file(labels), found or labels]
        )
        if output.suffix.lower() not in (".json", ".html"):
            raise FacepinError(f"{output}: end the name in .json or .html")
        if output.suffix.lower() == ".json" and _holds_other_than_figures(output):
            raise FacepinError(f"{output} exists, and may hold labels: choose another output")
        if output.suffix.lower() == ".html":
            with needs_extra("report"):
                from facepin.evaluation.report import write_report
    proposed = 0 if unconfirmed else sum(face.model_labelled for face in truth.faces())
    if proposed and proposed == len(list(truth.faces())):
        raise LabelError(
            f"every face in {labels} is model-labelled: "
            "confirm some with `facepin label`, or add --unconfirmed"
        )
    truth = truth if unconfirmed else truth.confirmed()
    truth.images = [image for image in truth.images if image.labelled]
    settings: dict[str, Any]
    if found:
        results = datasets.read(found)
        faces, points = from_results(truth, results), results.scheme
        settings = {"found": str(found)}
    else:
        finder = Finder(detector, landmarker, min_face, threshold, threads=1)
        points = (
            finder.landmarker.scheme
            if finder.landmarker
            else getattr(finder.detector, "scheme", Scheme.numbered(0))
        )
        faces = finder.find_many(image.path for image in truth.images)
        settings = {
            "detector": detector,
            "landmarker": landmarker,
            "min_face": min_face,
            "threshold": threshold,
        }
    console = Console(stderr=True)
    shown = track(
        faces,
        "Scoring",
        len(truth.images),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    result = judging.evaluate(truth, shown, points, norm.value if norm else None)
    if result.pictures and not found and threshold > _WHOLE_CURVE:
        result.notes.append(
            f"AP stops at the threshold: for all of it, give --threshold {_WHOLE_CURVE}."
        )
    if proposed:
        result.notes.append(f"Model-labelled faces left out, without --unconfirmed: {proposed:,}.")
    data = {"labels": str(labels), "pictures": len(truth.images), **settings}
    about = ", ".join(f"{key} {value}" for key, value in data.items())
    data |= summary.figures(result)
    for output in outputs or ():
        if output.suffix.lower() == ".html":
            write_report(result, data, about, output)
        else:
            with atomic(output) as draft:
                draft.write_text(json.dumps(data, indent=2) + "\n")
    print(about, *summary.tables(data, _POINTS_ON_SCREEN), *result.notes, sep="\n\n")


def _holds_other_than_figures(path: Path) -> bool:
    """COCO labels and schemes end in .json too. Only earlier figures may be replaced."""
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        return not file.read(1024).translate(None, b" \r\n").startswith(b'{"labels":"')


def _scheme(name: str | None) -> Scheme | None:
    return None if name is None else Scheme.load(name)


def _say(text: str) -> None:
    print(text, file=sys.stderr)
