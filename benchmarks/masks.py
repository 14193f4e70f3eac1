"""What `anonymize` covers, and how much of the picture that takes, against deface."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import skimage
from common import arguments, publish
from peers import YuNet
from video import run, talking_heads, use_one_core, write

import facepin
from facepin import datasets
from facepin.edit.mask_choice import RECALL_SETTINGS, worth_masking
from facepin.edit.second_look import find_for_masks
from facepin.engine.finder import shared_finder
from facepin.geometry import bounding_boxes
from facepin.media.images import load, save
from facepin.media.video_reader import VideoReader

CLIPS = {
    "stage": "a singer and an audience",
    "street": "people who walk and cross",
    "classroom": "small faces",
    "bikes": "streets with few faces",
    "cars": "no people",
}
SAMPLES_WITH_PEOPLE = {"astronaut", "camera"}  # among the photos that come with scikit-image
# Once encoded, a solid mask is no brighter than the first at its rim, or the second within.
RIM_LEVEL, BLACK_LEVEL = 24, 2
MIN_REFERENCE_SCORE, MIN_REFERENCE_HEIGHT = 0.75, 20
SHEET_COLUMNS, SHEET_ROWS, SHEET_WIDTH = 6, 6, 320

# deface has no option for threads, and several on one core would slow it unfairly.
DEFACE = """
import functools, onnxruntime, deface.deface
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
onnxruntime.InferenceSession = functools.partial(onnxruntime.InferenceSession, sess_options=options)
deface.deface.main()
"""


def commands(deface: Path | None) -> dict[str, list]:
    programs = {"facepin": [sys.executable, "-m", "facepin", "anonymize"]}
    if deface:
        programs["deface"] = [deface / "bin" / "python", "-c", DEFACE, "--replacewith", "solid"]
    return programs


def masked(pixels: np.ndarray, faces: facepin.Faces | None = None) -> np.ndarray:
    """(H, W): where `anonymize` paints."""
    if faces is None:
        finder = shared_finder(**RECALL_SETTINGS)
        faces = find_for_masks(finder, pixels)
        size = pixels.shape[1::-1]
        faces = faces[worth_masking(faces.boxes, faces.scores, size, finder.threshold)]
    return facepin.anonymize(np.full_like(pixels, 255), faces)[..., 0] == 0


def crowds(data: Path) -> None:
    heights, covered, areas = [], {"`anonymize`": [], "Masks on the labels": []}, {}
    for image in datasets.read(data / "wider-val-sample" / "labels.jsonl").images:
        pixels = load(image.path).rgb
        boxes = np.array([face.box for face in image.faces if not face.ignored]).reshape(-1, 4)
        heights += (boxes[:, 3] - boxes[:, 1]).tolist()
        labelled = facepin.Faces.from_boxes(boxes, np.ones(len(boxes)))
        for name, faces in zip(covered, (None, labelled), strict=True):
            mask, corners = masked(pixels, faces), boxes.clip(0).astype(int)
            covered[name] += [mask[y0:y1, x0:x1].mean() >= 0.9 for x0, y0, x1, y1 in corners]
            areas.setdefault(name, []).append(mask.mean())
    bands, rows = np.digitize(heights, [20, 50]), []
    for name, hidden in covered.items():
        shares = [np.mean(hidden, where=bands == band) for band in range(3)]
        rows.append([name, *(f"{share:.1%}" for share in [*shares, np.mean(areas[name])])])
    header = ["", "Under 20 px", "20 to 50 px", "Larger", "Picture masked"]
    publish("anonymize.md", "crowds", header, rows)


def no_people(data: Path) -> None:
    scenery = datasets.read(data / "scenery" / "labels.jsonl").images
    samples = sorted(Path(skimage.data_dir).glob("*.[jp][pn]g"))
    sets = {
        "`scenery`, test part": [image.path for image in scenery if image.path.stem.endswith("0")],
        "scikit-image's samples": [p for p in samples if p.stem not in SAMPLES_WITH_PEOPLE],
    }
    rows = []
    for name, photos in sets.items():
        areas = np.array([masked(load(photo).rgb).mean() for photo in photos])
        rows.append([name, len(areas), np.count_nonzero(areas), f"{areas.mean():.1%}"])
    publish("anonymize.md", "no-people", ["Set", "Photos", "With a mask", "Picture masked"], rows)


def black_areas(pixels: np.ndarray) -> np.ndarray:
    """(H, W). The specks of black in a dark scene do not count."""
    black = cv2.inRange(pixels, (0, 0, 0), (BLACK_LEVEL,) * 3)
    square = np.ones((7, 7), np.uint8)
    return (
        cv2.morphologyEx(
            cv2.morphologyEx(black, cv2.MORPH_CLOSE, square[:3, :3]), cv2.MORPH_OPEN, square
        )
        > 0
    )


def reference_faces(source: Path, peers: Path) -> list[list[tuple[slice, slice]]]:
    """For each frame, the middle of each face that another detector is sure of."""
    yunet, frames = YuNet(peers / "yunet_n_dynamic.onnx", MIN_REFERENCE_SCORE), []
    with VideoReader(source) as clip:
        for frame in clip.frames():
            boxes, _ = yunet.boxes(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))
            boxes = boxes[boxes[:, 3] - boxes[:, 1] >= MIN_REFERENCE_HEIGHT]
            insets = 0.15 * (boxes[:, 2:] - boxes[:, :2])
            middles = (boxes + np.hstack([insets, -insets])).clip(0).astype(int).tolist()
            frames.append([np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in middles])
    return frames


def judged(source: Path, copy: Path, faces: list[list]) -> list[str]:
    """Frames exposed, and picture masked. `faces` has each frame's, as indices of its pixels."""
    exposed, areas = 0, []
    with VideoReader(source) as before, VideoReader(copy) as after:
        for old, new, visible in zip(before.frames(), after.frames(), faces, strict=False):
            pixels = cv2.resize(new.pixels, old.pixels.shape[1::-1])  # deface rounds the size up
            parts = [pixels[face] for face in visible if pixels[face].size]
            exposed += any((part.max(axis=-1) > RIM_LEVEL).mean() > 0.1 for part in parts)
            areas.append((black_areas(pixels) & ~black_areas(old.pixels)).mean())
    return [f"{exposed} of {len(areas)}", f"{np.mean(areas):.1%}", f"{max(areas):.0%}"]


def contact_sheet(path: Path, length: int) -> None:
    chosen = np.linspace(0, length - 1, SHEET_COLUMNS * SHEET_ROWS).astype(int)
    with VideoReader(path) as clip:
        frames = [frame.pixels for i, frame in enumerate(clip.frames()) if i in chosen]
    zoom = SHEET_WIDTH / frames[0].shape[1]
    tiles = [cv2.resize(frame, None, None, zoom, zoom, cv2.INTER_AREA) for frame in frames]
    starts = range(0, len(tiles) - SHEET_COLUMNS + 1, SHEET_COLUMNS)
    lines = [np.hstack(tiles[start : start + SHEET_COLUMNS]) for start in starts]
    save(path.with_suffix(".png"), np.vstack(lines))


def composed_street(finder: facepin.Finder, clips: np.ndarray) -> Iterator[tuple[np.ndarray, list]]:
    """720p frames, and for each face the visible pixels between its brows and mouth."""
    features = [bounding_boxes(finder.find(clip[0]).landmarks[0, 17:]) for clip in clips]
    for i in range(clips.shape[1]):
        frame, owners = np.full((720, 1280, 3), 150, np.uint8), np.zeros((720, 1280), np.uint8)
        # Who, how large, where: one stands, one walks in, one walks out, and one is far away.
        cast = [(0, 0.7, 420, 20), (1, 0.6, 7 * i - 290, 420), (2, 0.5, 800 + 6 * i, 440)]
        cast.append((1, 0.08, 100 + i, 100))
        for number, (who, zoom, x, y) in enumerate(cast, 1):
            person = cv2.resize(clips[who, i], None, None, zoom, zoom, cv2.INTER_AREA)
            shift = np.float32([[1, 0, x], [0, 1, y]])
            cv2.warpAffine(person, shift, (1280, 720), frame, borderMode=cv2.BORDER_TRANSPARENT)
            corners = (features[who].reshape(2, 2) * zoom + (x, y)).astype(int).tolist()
            cv2.rectangle(owners, *corners, number, cv2.FILLED)
        post = np.s_[:400, 18 * i : 18 * i + 80]  # it passes before the upper two
        frame[post], owners[post] = 200, 0
        if i in (60, 61):  # the camera is knocked
            frame = cv2.blur(frame, (31, 1))
        yield frame, [np.nonzero(owners == number) for number in range(1, len(cast) + 1)]


def footage(data: Path, peers: Path, deface: Path | None, folder: Path) -> None:
    frames, faces = zip(*composed_street(facepin.Finder(), talking_heads(data)), strict=True)
    sources = {"Composed": (write(folder / "composed.mp4", frames, 1280, 720), faces)}
    for name, content in CLIPS.items():
        path = data / "clips" / f"{name}.mp4"
        sources[f"`{name}`: {content}"] = path, reference_faces(path, peers)
    rows = []
    for title, (source, faces) in sources.items():
        for i, (name, command) in enumerate(commands(deface).items()):
            copy = folder / f"{source.stem}-{name}.mp4"
            copy.unlink(missing_ok=True)
            seconds, _ = run(*command, source, "-o", copy)
            rows.append(
                ["" if i else title, name, f"{seconds:.1f} s", *judged(source, copy, faces)]
            )
            contact_sheet(copy, len(faces))
    header = ["Clip", "Program", "Time", "Frames exposed", "Picture masked", "At most"]
    publish("anonymize.md", "footage", header, rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["crowds", "no-people", "footage"])
    parser.add_argument("--sheets", type=Path, help="a folder to keep copies and contact sheets in")
    options = parser.parse_args()
    use_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.sheets or Path(scratch)
        folder.mkdir(exist_ok=True)
        parts = {
            "crowds": lambda: crowds(options.data),
            "no-people": lambda: no_people(options.data),
            "footage": lambda: footage(options.data, options.peers, options.deface, folder),
        }
        for name in [options.only] if options.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
