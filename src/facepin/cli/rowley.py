"""`facepin train rowley` and `facepin study rowley`."""

from pathlib import Path
from typing import Annotated

import typer

from facepin.cli.apps import examples, study, train
from facepin.cli.label_options import Overwrite
from facepin.cli.paper_options import PAPERS_PANEL, Effort, Model, Page, Seed, report_draft, writing
from facepin.errors import needs_extra

Data = Annotated[Path, typer.Argument(metavar="DATA", help="The folder of data sets.")]


@train.command(
    "rowley",
    epilog=examples("facepin train rowley data/ -o rowley.onnx"),
    rich_help_panel=PAPERS_PANEL,
)
def train_rowley(
    data: Data,
    output: Model = Path("rowley.onnx"),
    copies: Annotated[int, typer.Option(min=2, max=3, help="Of the 26 hidden units.")] = 3,
    effort: Effort = 1.0,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train Rowley's detector, and its fast variant as NAME-fast.onnx beside it.

    DATA holds mtfl, 300w-train, wider-train and scenery.
    """
    with (
        writing(output, ".onnx", data, overwrite) as full,
        writing(output.with_stem(f"{output.stem}-fast"), ".onnx", data, overwrite) as fast,
    ):
        with needs_extra("classic,train"):
            from facepin.classic.rowley.training import recipe
        recipe.train(data, full, fast, effort, copies, seed)


@study.command("rowley", epilog=examples("facepin study rowley data/ -o rowley.html"))
def study_rowley(
    data: Data,
    output: Page = Path("rowley.html"),
    full: Annotated[str, typer.Option(metavar="MODEL", help="The full detector.")] = "rowley",
    fast: Annotated[str, typer.Option(metavar="MODEL", help="Its fast variant.")] = "rowley-fast",
) -> None:
    """Run Rowley, Baluja and Kanade's experiments.

    DATA holds cmu-mit, cmu-rotated and pointing04.
    """
    with report_draft(output, data) as draft:
        with needs_extra("classic,report"):
            from facepin.classic.rowley import study as rowley
            from facepin.classic.rowley import study_systems as rowley_systems
        rowley.study(data, rowley_systems.Models(full, fast)).write(draft)
