"""`facepin train landmarks` and `facepin train detector`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facepin.cli.apps import train
from facepin.cli.paper_options import Model
from facepin.errors import LabelError, needs_extra
from facepin.files import atomic, refuse_overwrite, require_suffix
from facepin.schemes import Scheme

if TYPE_CHECKING:
    from facepin.datasets import Labels
    from facepin.training.tuning.common import Outcome

Source = Annotated[
    Path, typer.Argument(metavar="LABELS", help="A labels file, or the folder that was labelled.")
]
Minutes = Annotated[
    float | None,
    typer.Option(min=0.01, help="Train for this long. By default it suits the labels, up to 3.3."),
]
Unconfirmed = Annotated[
    bool, typer.Option("--unconfirmed", help="Also train on model-labelled faces.")
]
Curves = Annotated[Path | None, typer.Option(metavar="PNG", help="Write the loss curves here.")]


@train.command()
def landmarks(
    labels: Source,
    output: Model,
    scheme: Annotated[str | None, typer.Option(help="A scheme's name or file.")] = None,
    minutes: Minutes = None,
    unconfirmed: Unconfirmed = False,
    curves: Curves = None,
) -> None:
    """Train a landmarker for your own points. After Ctrl-C, the same command goes on."""
    with _training(labels, output, curves, unconfirmed, scheme) as usable:
        from facepin.training.tuning.landmarker import train_landmarker

        outcome, lost = train_landmarker(usable, output, minutes)
    for path in lost:
        print(f"{path}: left out a label, as no face was found near its points", file=sys.stderr)
    _report(outcome, "faces", "mean error, in % of the face's size", curves)
    print(f"Use it with: facepin find PHOTO --landmarker {output}")


@train.command()
def detector(
    labels: Source,
    output: Model,
    minutes: Minutes = None,
    unconfirmed: Unconfirmed = False,
    curves: Curves = None,
) -> None:
    """Tune the detector to your photos. After Ctrl-C, the same command goes on."""
    with _training(labels, output, curves, unconfirmed) as usable:
        from facepin.training.tuning.detector import train_detector

        outcome = train_detector(usable, output, minutes)
    _report(outcome, "pictures", "loss", curves)
    print(f"Use it with: facepin find PHOTO --detector {output}")


@contextmanager
def _training(
    path: Path, output: Path, curves: Path | None, unconfirmed: bool, scheme: str | None = None
) -> Iterator["Labels"]:
    from facepin import datasets

    labels = datasets.read(path, Scheme.load(scheme) if scheme else None)
    for target, suffix in ((output, ".onnx"), (curves, ".png")):
        if target:
            refuse_overwrite(target, [path, *(image.path for image in labels.images)])
            require_suffix(target, suffix)
    usable = labels if unconfirmed else labels.confirmed()
    skipped = sum(face.model_labelled for face in labels.faces()) * (not unconfirmed)
    if skipped and all(face.ignored for face in usable.faces()):
        raise LabelError(
            f"all {skipped} faces in {path} are model-labelled: confirm some with `facepin label`, "
            "or pass --unconfirmed"
        )
    if skipped:
        print(f"Skipping {skipped} model-labelled faces that are unconfirmed.", file=sys.stderr)
    try:
        with needs_extra("train"):
            yield usable
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.", file=sys.stderr)
        raise


def _report(outcome: "Outcome", things: str, measure: str, curves: Path | None) -> None:
    from facepin.training.curves import loss_curves

    where = f"{outcome.held_out} held out" if outcome.held_out else "the same (too few to hold out)"
    print(f"Trained on {outcome.trained_on} {things}.")
    print(f"On {where}, {measure}: {outcome.before:.2f} at the start, {outcome.after:.2f} now.")
    if curves:
        with atomic(curves) as draft:
            loss_curves(outcome.history).savefig(draft)
