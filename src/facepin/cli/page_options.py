"""What the commands that open a page share."""

from typing import Annotated

import typer

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="8765 if it is free.")]
Browser = Annotated[bool, typer.Option(help="Open the page in a web browser.")]
FollowLinks = Annotated[
    bool, typer.Option("--follow-links", help="Show photos that links lead to outside the folder.")
]


def report_links(count: int) -> None:
    if count:
        typer.echo(f"Links out of the folder, skipped without --follow-links: {count:,}", err=True)
