"""`facepin review`."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, cast

import typer

from facepin.cli import mask_options, options, page_options
from facepin.cli.apps import app, examples
from facepin.edit.mask_choice import RECALL_SETTINGS
from facepin.edit.masks.painting import Method, Shape
from facepin.errors import needs_extra


@app.command(
    epilog=examples(
        "facepin review clip.mp4",
        "facepin review photos/ -o hidden/ --method blur --shape ellipse",
        "facepin review clip.mp4 --masks masks.jsonl",
    )
)
def review(
    path: Annotated[Path, typer.Argument(help="A video, a photo, or a folder of them.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Where the page renders to.", show_default="NAME-anonymized"
        ),
    ] = None,
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The masks file to go on with, or to start.",
            show_default="PATH.masks.jsonl; in a folder, masks.jsonl",
        ),
    ] = None,
    method: mask_options.Method = "solid",
    shape: mask_options.Shape = None,
    margin: mask_options.Margin = None,
    detector: options.Detector = RECALL_SETTINGS["detector"],
    min_face: options.MinFace = RECALL_SETTINGS["min_face"],
    threshold: options.Threshold = RECALL_SETTINGS["threshold"],
    device: options.Device = "cpu",
    port: page_options.Port = None,
    browser: page_options.Browser = True,
    follow_links: page_options.FollowLinks = False,
) -> None:
    """Look through the masks of `anonymize` in a local web page, mend them, and render."""
    from facepin.engine.finder import Finder

    with needs_extra("label"):
        from facepin.pages.review.app import server_for
        from facepin.pages.review.rendering import Renderer
        from facepin.pages.review.session import Session
        from facepin.pages.review.sources import Sources

    sources = Sources(path, output, masks, follow_links)
    finder = Finder(detector, RECALL_SETTINGS["landmarker"], min_face, threshold, device=device)
    session = Session(sources, finder, cast(Method, method), cast(Shape | None, shape), margin)
    renderer = Renderer(session)
    server = server_for(session, renderer, port)
    page_options.report_links(sources.links_left_out)
    typer.echo(f"The masks, and every edit, are saved in {sources.masks}.", err=True)
    typer.echo(f"Review them at {server.address} and press Ctrl+C here when you have finished.")
    if browser and sys.stdout and sys.stdout.isatty():
        server.open_browser()
    with suppress(KeyboardInterrupt), session, closing(renderer):
        server.run()
    if not renderer.is_current:
        typer.echo("\nThese masks were not rendered. The same command goes on with them.", err=True)
