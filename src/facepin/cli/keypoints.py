"""`facepin train` and `facepin study` for the keypoint papers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from facepin.cli.apps import examples, study, train
from facepin.cli.label_options import Overwrite, SchemeName, load_scheme
from facepin.cli.paper_options import (
    PAPERS_PANEL,
    Effort,
    Model,
    Page,
    Seed,
    check_output,
    report_draft,
    writing,
)
from facepin.engine import catalogue
from facepin.engine.loading import load_model
from facepin.errors import FacepinError, needs_extra

_NETWORKS = {
    "nose": "the small CNN that finds the nose tip",
    "imm58": "the small CNN that finds IMM's 58 points",
    "resnet18": "the ResNet-18 that finds 300-W's 68 points",
}


Labels = Annotated[
    Path, typer.Argument(metavar="LABELS", help="Labelled faces. IMM is split by person.")
]
Test = Annotated[
    Path | None, typer.Option(metavar="LABELS", help="Faces to test on; IMM brings its own.")
]
Models = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the trained models here.")]


@study.command(
    "debevec", epilog=examples("facepin study debevec imm/ --other 300w-common/ -o debevec.html")
)
def study_debevec(
    labels: Labels,
    output: Page = Path("debevec.html"),
    other: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="Another collection, to test on.")
    ] = None,
    varied: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="More faces for the larger network.")
    ] = None,
    test: Test = None,
    scheme: SchemeName = None,
    effort: Effort = 1.0,
    models: Models = None,
    overwrite: Overwrite = False,
) -> None:
    """Run Debevec's experiments, and answer his closing question."""
    from facepin.classic.keypoint_cnns.data import read_for_study, read_split, read_test

    others = read_test(other) if other else []
    more = read_split(varied).train if varied else []
    with (
        report_draft(output, labels) as draft,
        _model_folder(models, "debevec", overwrite) as folder,
    ):
        data = read_for_study(labels, test, load_scheme(scheme))
        with needs_extra("train"):
            from facepin.classic.debevec import study as debevec
        debevec.study(data, others, more, folder, effort).write(draft)


def _add_training(network: str, description: str) -> None:
    known = ("improved", "paper", "large") if network == "debevec" else ("improved", "paper")
    example = f"facepin train {network} imm/ -o {network}.onnx --recipe paper"

    @train.command(
        network,
        help=f"Train {description}.",
        epilog=examples(example),
        rich_help_panel=PAPERS_PANEL,
    )
    def train_network(
        labels: Labels,
        output: Model,
        recipe: Annotated[str, typer.Option(help=f"One of {', '.join(known)}.")] = "improved",
        scheme: SchemeName = None,
        effort: Effort = 1.0,
        seed: Seed = 0,
        overwrite: Overwrite = False,
    ) -> None:
        from facepin.classic.keypoint_cnns.data import read_split

        if recipe not in known:
            raise FacepinError(f"the recipe must be one of {', '.join(known)}; got {recipe!r}")
        with writing(output, ".onnx", labels, overwrite) as draft:
            data = read_split(labels, load_scheme(scheme))
            with needs_extra("train"):
                from facepin.classic.debevec import training as debevec
                from facepin.classic.keypoint_cnns import recipes as keypoint_recipes
                from facepin.classic.keypoint_cnns import training as keypoint_cnns
            if network == "debevec":
                debevec.train(data, debevec.RECIPES[recipe].with_effort(effort), draft, seed)
            else:
                chosen = keypoint_recipes.RECIPES[network][recipe].with_effort(effort)
                keypoint_cnns.train(data, chosen, draft, seed)


def _add_study(network: str, description: str) -> None:
    example = f"facepin study {network} imm/ -o {network}.html"
    summary = f"Compare two recipes for {description}."

    @study.command(network, help=summary, epilog=examples(example))
    def study_network(
        labels: Labels,
        output: Page = Path(f"{network}.html"),
        test: Test = None,
        scheme: SchemeName = None,
        effort: Effort = 1.0,
        models: Models = None,
        overwrite: Overwrite = False,
    ) -> None:
        from facepin.classic.keypoint_cnns.data import read_for_study

        with (
            report_draft(output, labels) as draft,
            _model_folder(models, network, overwrite) as folder,
        ):
            data = read_for_study(labels, test, load_scheme(scheme))
            if network != "nose" and data.test[0].scheme.points != data.train[0].scheme.points:
                raise FacepinError(f"{test} has other points than {labels}: use one scheme in both")
            with needs_extra("train"):
                from facepin.classic.keypoint_cnns import study as keypoint_cnns
            keypoint_cnns.study(network, data, folder, effort).write(draft)


_add_training("debevec", "Debevec's log-polar locator of eyes, nose and mouth")
for _network, _description in _NETWORKS.items():
    _add_training(_network, _description)
    _add_study(_network, _description)


@study.command(
    "robustness",
    epilog=examples("facepin study robustness imm/ --landmarker fast --landmarker mine.onnx"),
)
def study_robustness(
    labels: Labels,
    output: Page = Path("robustness.html"),
    landmarker: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="A name or a file; repeat it. Default: all shipped."),
    ] = None,
    faces: Annotated[int, typer.Option(min=1, max=2000, help="The most faces to use.")] = 100,
    scheme: SchemeName = None,
) -> None:
    """Plot landmarkers' error against noise, size, rotation, blur, darkness and more."""
    from facepin.classic.keypoint_cnns.data import read_examples, split

    with needs_extra("report"):
        from facepin.classic.keypoint_cnns import robustness
    with report_draft(output, labels) as draft:
        names = landmarker or catalogue.shipped_names("landmarker")
        landmarkers = {name: load_model("landmarker", name, None, "cpu") for name in names}
        examples = read_examples(labels, load_scheme(scheme))
        robustness.study(landmarkers, split(examples).test or examples, faces).write(draft)


@contextmanager
def _model_folder(folder: Path | None, network: str, overwrite: bool) -> Iterator[Path]:
    """Where a study's models go: `folder`, or else a temporary one."""
    from tempfile import TemporaryDirectory

    for model in folder.glob(f"{network}-*.onnx") if folder else ():
        check_output(model, ".onnx", model.parent, overwrite)
    with TemporaryDirectory() as scratch:
        yield folder or Path(scratch)
