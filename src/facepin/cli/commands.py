"""The command with all its subcommands, which add themselves to it on import."""

from facepin.cli import align, anonymize, find, keypoints, labels, measure, review, rowley, tune  # noqa: F401
from facepin.cli.apps import app

__all__ = ["app"]
