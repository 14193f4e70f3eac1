"""The command and its two groups, to which the modules beside this one add."""

from typing import Annotated

import typer

import facepin


def examples(*commands: str) -> str:
    """The end of a command's `--help`, where only a blank line keeps two lines apart."""
    return "\n\n".join(["Examples:", *commands])


app = typer.Typer(
    help="Faces and their landmarks, in photos and video, on an ordinary CPU.",
    epilog=examples(
        "facepin find photo.jpg --draw drawn/",
        "facepin anonymize clip.mp4 -o anonymous.mp4",
        "facepin find --help",
    ),
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
train = typer.Typer(
    help="Train a model.",
    epilog=examples("facepin train landmarks photos/ -o mine.onnx"),
    no_args_is_help=True,
)
study = typer.Typer(
    help="Run an experiment and write an HTML report.",
    epilog=examples("facepin study robustness photos/ --landmarker mine.onnx"),
    no_args_is_help=True,
)
app.add_typer(train, name="train")
app.add_typer(study, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"facepin {facepin.__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass
