"""The work of `facepin eval`: from a labels file and a model to figures and their files."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from facepin import datasets
from facepin.datasets import Labels, selection
from facepin.engine.finder import Finder
from facepin.errors import FacepinError, needs_extra
from facepin.evaluation import summary
from facepin.evaluation.results import from_results
from facepin.evaluation.scoring import Evaluation, Norm, evaluate
from facepin.faces import Faces
from facepin.files import atomic, refuse_overwrite
from facepin.schemes import NO_POINTS, Scheme

_WHOLE_CURVE_THRESHOLD = 0.02


class Models(NamedTuple):
    """The settings of the `Finder` that is measured."""

    detector: str = "fast"
    landmarker: str = "fast"
    min_face: float = 20
    threshold: float = 0.5


def run(
    labels: Path,
    subject: Models | Path,
    outputs: Sequence[Path] = (),
    *,
    scheme: Scheme | None = None,
    pictures: Path | None = None,
    norm: Norm | None = None,
    unconfirmed: bool = False,
    progress: Callable[[Iterable[Faces], int], Iterable[Faces]] = lambda faces, total: faces,
) -> dict[str, Any]:
    """Score a model, or earlier results, against labels.

    Args:
        labels: a labels file, or a folder that holds labels.
        subject: the models to run, or a file of results in any label format.
        outputs: `.json` files for the figures, and `.html` files for the report.
        scheme: as for `datasets.read`.
        pictures: as for `datasets.read`.
        norm: what errors are divided by. By default it suits the scheme.
        unconfirmed: score against model-labelled faces too.
        progress: wraps the pictures' results as they come, and is told how many there are.

    Returns:
        The figures, as the `.json` file holds them.

    Raises:
        FacepinError: the labels are faulty or do not suit the model, or an output is an input.

    Example:
        ```python
        figures = run(Path("check/"), Models(landmarker="clinic.onnx"))
        print(figures["landmarks"]["all"]["nme"])
        ```
    """
    everything = datasets.read(labels, scheme, pictures)
    inputs = [datasets.locate(labels)[0], datasets.scheme_file(labels)]
    for output in outputs:
        _check_output(output, [*inputs, subject] if isinstance(subject, Path) else inputs)
    truth = selection.vouched_for(everything, labels, unconfirmed)
    notes = []
    if not unconfirmed and (proposals := selection.count_model_labelled(everything)):
        notes.append(f"Model-labelled faces left out, without --unconfirmed: {proposals:,}.")
    settings: dict[str, Any]
    found: Iterable[Faces]
    if isinstance(subject, Path):
        results = datasets.read(subject)
        found, found_scheme = from_results(truth, results), results.scheme
        settings = {"found": str(subject)}
    else:
        listed = len(truth.images)
        truth = selection.with_pictures(truth)
        if skipped := listed - len(truth.images):
            notes.append(f"Pictures left out, being gone or of another size: {skipped:,}.")
        found, found_scheme = _run_models(truth, subject)
        settings = subject._asdict()
    evaluation = evaluate(truth, progress(found, len(truth.images)), found_scheme, norm)
    if evaluation.pictures and settings.get("threshold", 0) > _WHOLE_CURVE_THRESHOLD:
        advice = f"for all of it, give --threshold {_WHOLE_CURVE_THRESHOLD}"
        evaluation.notes.append(f"AP stops at the threshold: {advice}.")
    evaluation.notes += notes
    figures = {"labels": str(labels), "pictures": len(truth.images), **settings}
    figures |= summary.figures(evaluation)
    for output in outputs:
        _write(evaluation, figures, output)
    return figures


def _run_models(truth: Labels, models: Models) -> tuple[Iterable[Faces], Scheme]:
    finder = Finder(*models, threads=1)
    scheme = getattr(finder.landmarker or finder.detector, "scheme", NO_POINTS)
    return finder.find_many(image.path for image in truth.images), scheme


def _check_output(output: Path, inputs: list[Path]) -> None:
    """Before the run, which may be long."""
    refuse_overwrite(output, inputs)
    if output.suffix.lower() == ".html":
        with needs_extra("report"):
            import facepin.evaluation.report  # noqa: F401
    elif output.suffix.lower() != ".json":
        raise FacepinError(f"{output}: end the name in .json or .html")
    elif _holds_other_than_figures(output):
        raise FacepinError(f"{output} exists, and may hold labels: choose another output")


def _holds_other_than_figures(path: Path) -> bool:
    """COCO labels and schemes end in .json too. Only earlier figures may be replaced."""
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        start_without_spaces = b"".join(file.read(1024).split())
    return not start_without_spaces.startswith(b'{"labels":"')


def _write(evaluation: Evaluation, figures: dict[str, Any], output: Path) -> None:
    if output.suffix.lower() == ".html":
        from facepin.evaluation.report import write_report

        write_report(evaluation, figures, output)
    else:
        with atomic(output) as draft:
            draft.write_text(json.dumps(figures, indent=2) + "\n")
