"""`facepin find`."""

import json
from pathlib import Path

from facepin.cli import options
from facepin.cli.apps import app
from facepin.engine.finder import Finder
from facepin.media.folders import walk


@app.command()
def find(
    paths: list[Path],
    detector: options.Detector = "fast",
    landmarker: options.Landmarker = "fast",
    min_face: options.MinFace = 20,
    threshold: options.Threshold = 0.5,
) -> None:
    """Find faces and their landmarks."""
    finder = Finder(detector, landmarker, min_face, threshold, threads=1)
    for path in paths:
        for file in walk(path) if path.is_dir() else [path]:
            picture = finder.load(file)
            record = {"image": str(file), "width": picture.width, "height": picture.height}
            print(json.dumps({**record, "faces": finder.find(picture).to_records()}))
