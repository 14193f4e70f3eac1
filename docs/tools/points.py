"""Draw docs/points.png: the numbered points, as `accurate` places them on a sample portrait."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import facepin
from facepin.files import atomic

DOCS = Path(__file__).parent.parent
PORTRAIT = DOCS.parent / "examples" / "photos" / "eileen_collins.jpg"
BLUE, GREY = "#0b57d0", "#9aa0a6"
PHOTO_EXTENT = 1.7  # face sizes
LABEL_DISTANCE = 0.024  # from its point, in face sizes


def label_directions(points: np.ndarray, scheme: facepin.Scheme) -> np.ndarray:
    """Away from the middle of each point's part of the face, but into the open mouth."""
    directions = np.zeros_like(points)
    for name, group in scheme.groups.items():
        members = list(group)
        outwards = points[members] - points[members].mean(axis=0)
        if name.endswith("brow"):
            outwards = [0, -1]
        elif name == "nose_bridge":
            outwards = [1, 0]
        elif name == "nose_base":
            outwards = [0, 1]
        elif name != "jaw":
            outwards = outwards * [1, 6]  # eyes and lips are wide, so labels go above and below
        directions[members] = -outwards if name == "inner_lips" else outwards
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def draw_all(axes: Axes, points: np.ndarray, scheme: facepin.Scheme) -> None:
    for edge in scheme.edges:
        axes.plot(*points[list(edge)].T, color=GREY, linewidth=1)
    axes.plot(*points.T, "o", color=BLUE, markersize=4)
    for number, place in enumerate(points + LABEL_DISTANCE * label_directions(points, scheme)):
        axes.text(*place, str(number), fontsize=9, ha="center", va="center")
    axes.set(title="landmarks: 68 points")


def draw_five(axes: Axes, points: np.ndarray, photo: np.ndarray) -> None:
    half = PHOTO_EXTENT / 2
    axes.imshow(photo, extent=(-half, half, half, -half))
    axes.plot(*points.T, "o", color=BLUE, markersize=17, markeredgecolor="white")
    for number, place in enumerate(points):
        axes.text(*place, str(number), color="white", weight="bold", ha="center", va="center")
    axes.set(title="five_points")


def main() -> None:
    finder = facepin.Finder(landmarker="accurate")
    picture = finder.load(PORTRAIT)
    faces, frames = finder.find_with_frames(picture)
    upright = frames.inverse()
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 1))
    draw_all(left, upright.apply(faces.landmarks)[0], faces.scheme)
    left.invert_yaxis()
    photo = picture.crops(frames, 320, PHOTO_EXTENT)[0]
    draw_five(right, upright.apply(faces.five_points)[0], photo)
    for axes in (left, right):
        axes.set_aspect("equal")
        axes.set_axis_off()
    with atomic(DOCS / "points.png") as draft:
        figure.savefig(draft, dpi=100)


if __name__ == "__main__":
    main()
