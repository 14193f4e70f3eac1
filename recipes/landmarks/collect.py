"""Cut the faces worth training on out of the data sets, and note what each teacher makes of them.

Turned heads, shut eyes and strong expressions are rare, so they are taken more often.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from facepin import Finder, Scheme
from facepin.engine.landmarks.refinement import refine_crop
from facepin.errors import ImageError
from facepin.geometry import Similarity, box_iou, to_complex, to_points
from facepin.media.images import load
from facepin.media.picture import Picture
from facepin.pose import euler_angles, head_rotations
from facepin.training.landmarks.framing import frames_of
from recipes import arrays
from recipes.landmarks.teachers import Teachers
from recipes.splits import training_images

IBUG = Scheme.load("ibug68")
CROP_MARGIN = 2.0  # in face sizes


@dataclass(frozen=True)
class Plan:
    plain_share: float
    """The share that is kept of the faces that show nothing rare."""
    smallest: float = 50
    largest: float = 128
    """Faces are shrunk to this size, in pixels."""
    quality: int = 88


PLANS = {
    "300w-train": Plan(1, largest=160, quality=95),
    "aflw-train": Plan(1, smallest=20),
    "wider-train": Plan(0.7, smallest=22),
    "mtfl": Plan(0.35),
    "news": Plan(0.16),
    "fairface": Plan(0.14),
    "utkface": Plan(0.09),
    "mafa": Plan(0.4),
}


def candidates(name: str, image, picture: Picture, finder: Finder) -> Iterator[tuple]:
    """Each face's frame, its detected box, and its public label if it has one."""
    found, frames = finder.find_with_frames(picture)
    if name == "wider-train":
        for face in image.faces:
            box = face.box[None]
            if face.ignored or np.ptp(box.reshape(2, 2), axis=0).min() < 16:
                continue
            if face.has_points and np.isfinite(face.landmarks).all():
                yield Similarity.from_detections(box, face.landmarks[None]), face.box, face
            else:
                same = (box_iou(box, found.boxes)[0] > 0.5) & (abs(frames.rolls) < 0.6)
                for i in np.flatnonzero(same)[:1]:
                    yield frames[[i]], face.box, None
    elif image.faces and image.faces[0].has_points:
        face = image.faces[0]
        centre = np.nanmean(to_complex(face.landmarks))
        if len(found) and (gaps := abs(frames.centres - centre) / frames.sizes).min() < 0.4:
            yield frames[[gaps.argmin()]], found.boxes[gaps.argmin()], face
    else:
        for i in np.flatnonzero((found.scores > 0.6) & (abs(np.angle(frames.axes)) < 0.8)):
            yield frames[[i]], found.boxes[i], None


def rarity(points: np.ndarray) -> float:
    """How many times likelier than a plain face one with these 68 points is to be kept."""
    yaw, pitch, _ = abs(euler_angles(head_rotations(points[None], "ibug68"))[0])
    p = to_complex(points)
    eyes = [(abs(e[1] - e[5]) + abs(e[2] - e[4])) / 2 / abs(e[0] - e[3]) for e in (p[36:], p[42:])]
    mouth = abs(p[62] - p[66]) / abs(p[36] - p[45])
    traits = [yaw > 25, yaw > 38, pitch > 20, min(eyes) < 0.19, np.ptp(eyes) > 0.08, mouth > 0.22]
    return 1 + float(np.dot(traits, [1.5, 9, 3, 4, 2, 3]))


def cut_out(rgb: np.ndarray, frame: Similarity, plan: Plan) -> tuple[np.ndarray, Similarity]:
    """The face's surroundings, unturned so that they stay sharp, and the way into them."""
    reach, centre = CROP_MARGIN / 2 * frame.sizes[0], frame.apply([(0, -0.08)])[0, 0]
    left, top = np.maximum(centre - reach, 0).astype(int)
    right, bottom = np.maximum(centre + reach, 0).astype(int) + 1
    part, zoom = rgb[top:bottom, left:right], plan.largest / float(frame.sizes[0])
    if zoom > 0.9:
        zoom = 1.0
    part = cv2.resize(part, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    shift = (complex(-left, -top) + 0.5 + 0.5j) * zoom - (0.5 + 0.5j)
    return part, Similarity(np.complex64([shift]), np.complex64([zoom]))


def public_labels(face, to_crop: Similarity) -> dict[str, np.ndarray]:
    labels = {count: np.full((count, 2), np.nan, np.float32) for count in (5, 68)}
    occluded = np.zeros(68, bool)
    if face is not None:
        labels[len(face.landmarks)] = to_crop.apply(face.landmarks)[0]
        occluded[face.extra.get("occluded", [])] = True
    return {"given_five": labels[5], "given_68": labels[68], "given_occluded": occluded}


def collected(data: Path, name: str, teachers: Teachers) -> Iterator[dict]:
    plan, random = PLANS[name], np.random.default_rng(0)
    finder = Finder(min_face=0.7 * plan.smallest, threshold=0.4, threads=1)
    accurate = Finder(landmarker="accurate", threads=1).landmarker
    for number, image in enumerate(training_images(data, name)):
        try:
            whole = load(image.path)
        except ImageError as error:  # a few public copies are cut short
            print(error, flush=True)
            continue
        for frame, box, face in candidates(name, image, whole, finder):
            rough = finder.landmarker.locate(whole, frame)
            chance = plan.plain_share * rarity(rough.landmarks[0])
            if frame.sizes[0] < plan.smallest or random.random() > chance:
                continue
            if face is not None and len(face.landmarks) == 68 and np.isfinite(face.landmarks).all():
                frame = frames_of(face.landmarks[None])
            pixels, to_crop = cut_out(whole.rgb, frame, plan)
            picture = Picture(pixels)
            located = refine_crop(accurate, picture, to_crop @ frame)
            if abs(located.frames.axes[0] / (to_crop @ frame).axes[0] - 1) > 0.5:
                continue
            yield {
                "jpeg": arrays.encoded(pixels, plan.quality),
                "photo": number,
                "box": to_crop.apply(box.reshape(2, 2))[0].ravel(),
                "frame": to_points([located.frames.centres[0], located.frames.axes[0]]),
                "accurate_68": located.landmarks[0],
                "accurate_confidence": located.confidence[0],
                "accurate_score": located.face_scores[0],
                **public_labels(face, to_crop),
                **teachers(picture, located.frames),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("teachers", type=Path, help="the folder of teachers")
    parser.add_argument("pack", type=Path, help="the folder to write")
    parser.add_argument("sets", nargs="*", default=list(PLANS))
    options = parser.parse_args()
    cv2.setNumThreads(1)
    teachers = Teachers(options.teachers)
    for name in options.sets:
        faces = list(collected(options.data, name, teachers))
        arrays.save(options.pack / "collected" / f"{name}.npz", arrays.stacked(faces))
        print(f"{name}: {len(faces)} faces", flush=True)


if __name__ == "__main__":
    main()
