"""`facepin train landmarks` and `facepin train detector`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facepin.cli.apps import examples, train
from facepin.cli.label_options import (
    Labels,
    Overwrite,
    Pictures,
    SchemeName,
    Unconfirmed,
    load_scheme,
)
from facepin.cli.paper_options import Model, check_output
from facepin.errors import needs_extra
from facepin.files import atomic, refuse_overwrite

if TYPE_CHECKING:
    from facepin import datasets
    from facepin.training.tuning.common import Outcome

Minutes = Annotated[
    float | None,
    typer.Option(min=0.01, help="Train for this long. By default it suits the labels, up to 3.3."),
]
Curves = Annotated[Path | None, typer.Option(metavar="PNG", help="Write the loss curves here.")]


@train.command(
    epilog=examples(
        "facepin train landmarks photos/ -o clinic.onnx",
        "facepin train landmarks faces.xml --scheme clinic.json -o clinic.onnx --overwrite",
    )
)
def landmarks(
    labels: Labels,
    output: Model,
    scheme: SchemeName = None,
    pictures: Pictures = None,
    minutes: Minutes = None,
    unconfirmed: Unconfirmed = False,
    curves: Curves = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a landmarker for your own points. After Ctrl-C, the same command goes on."""
    from facepin.datasets import read_for_training

    usable = read_for_training(labels, load_scheme(scheme), pictures, unconfirmed=unconfirmed)
    _check_outputs(output, curves, labels, usable, overwrite)
    with _training():
        from facepin.training.tuning.landmarker import train_landmarker

        outcome, lost = train_landmarker(usable, output, minutes)
    for path in lost:
        typer.echo(f"{path}: left out a label, as no face was found near its points", err=True)
    _report(outcome, "faces", "mean error, in % of the face's size", curves)
    print(f"Use it with: facepin find PHOTO --landmarker {output}")


@train.command(epilog=examples("facepin train detector boxes.jsonl -o finder.onnx --minutes 5"))
def detector(
    labels: Labels,
    output: Model,
    pictures: Pictures = None,
    minutes: Minutes = None,
    unconfirmed: Unconfirmed = False,
    curves: Curves = None,
    overwrite: Overwrite = False,
) -> None:
    """Tune the detector to your photos. After Ctrl-C, the same command goes on."""
    from facepin.datasets import read_for_training

    usable = read_for_training(labels, pictures=pictures, unconfirmed=unconfirmed)
    _check_outputs(output, curves, labels, usable, overwrite)
    with _training():
        from facepin.training.tuning.detector import train_detector

        outcome = train_detector(usable, output, minutes)
    _report(outcome, "pictures", "loss", curves)
    print(f"Use it with: facepin find PHOTO --detector {output}")


def _check_outputs(
    model: Path, curves: Path | None, path: Path, labels: "datasets.Labels", overwrite: bool
) -> None:
    check_output(model, ".onnx", path, overwrite)
    if curves:
        refuse_overwrite(curves, (image.path for image in labels.images))
        check_output(curves, ".png", path, overwrite)


@contextmanager
def _training() -> Iterator[None]:
    try:
        with needs_extra("train"):
            yield
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise


def _report(outcome: "Outcome", things: str, measure: str, curves: Path | None) -> None:
    from facepin.training.curves import loss_curves

    where = f"{outcome.held_out} held out" if outcome.held_out else "the same (too few to hold out)"
    print(f"Trained on {outcome.trained_on} {things}.")
    print(f"On {where}, {measure}: {outcome.before:.2f} at the start, {outcome.after:.2f} now.")
    if curves:
        with atomic(curves) as draft:
            loss_curves(outcome.history).savefig(draft)
