"""Write the training sets, completed with model-made labels and shrunk, into one folder.

    python -m recipes.detection.pack DATA SCRFD.onnx PACK [SET ...]

SCRFD-2.5G supplies what a set lacks: boxes, five points or both. Test images never enter the pack.
"""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx

from benchmarks.peers import Scrfd
from recipes.splits import training_images

SURE, DOUBTFUL = 0.5, 0.25  # between these scores a face is neither taught nor punished
QUALITY = 92  # stronger compression smooths the pictures, and costs the models accuracy


@dataclass(frozen=True)
class Plan:
    longest_side: int
    look_at: int = 0  # the side at which SCRFD sees the image; 0 if the labels are complete
    margin: float = 0.0  # SCRFD misses faces that touch the edges
    most: int | None = None


PLANS = {
    "wider-train": Plan(4096),
    "scenery": Plan(500, look_at=320),
    "300w-train": Plan(400, look_at=160, margin=0.1),
    "aflw-train": Plan(150, look_at=128, margin=0.25),
    "mafa": Plan(400, look_at=256, margin=0.05),
    "fairface": Plan(168, look_at=128, margin=0.3, most=6000),
    "news": Plan(450, look_at=320, most=8000),
}


class Teacher:
    """SCRFD, at any size."""

    def __init__(self, path: str) -> None:
        model = onnx.load(path)
        for axis, name in ((2, "height"), (3, "width")):
            model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
        for output in model.graph.output:
            output.type.tensor_type.shape.dim[1].dim_param = output.name
        self._scrfd = Scrfd(model.SerializeToString(), DOUBTFUL, overlap=0.35)

    def __call__(self, bgr: np.ndarray, plan: Plan) -> list[dict]:
        scale = plan.look_at / (max(bgr.shape) * (1 + 2 * plan.margin))
        small = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pad = round(max(small.shape) * plan.margin)
        below, right = (pad + -(side + 2 * pad) % 32 for side in small.shape[:2])
        padded = cv2.copyMakeBorder(small, pad, below, pad, right, cv2.BORDER_CONSTANT)
        shapes, scores = self._scrfd(padded)
        return [
            {"box": shape[:2].ravel(), "landmarks": shape[2:], "score": float(score)}
            for shape, score in zip((shapes - pad) / scale, scores, strict=True)
        ]


def complete(name: str, given: list[dict], found: list[dict]) -> list[dict]:
    """Public labels win; SCRFD fills in the rest."""
    if name == "scenery":  # posters and screens show faces; weaker finds are mistakes
        return [{"box": face["box"], "sets": []} for face in found if face["score"] > 0.7]
    faces = [{**face, "sets": ["train"] * (face["score"] > SURE)} for face in found]
    if name in ("300w-train", "aflw-train"):  # a set has one scheme, so bystanders get no points
        faces = [{key: face[key] for key in ("box", "sets", "score")} for face in faces]
    for label in given:
        points = np.array([p or (np.nan, np.nan) for p in label.get("landmarks", [])])
        centre = np.nanmean(points if len(points) else np.reshape(label["box"], (2, 2)), axis=0)
        holds = [
            f for f in faces if (f["box"][:2] < centre).all() and (centre < f["box"][2:]).all()
        ]
        if not holds:
            faces.append({"box": [*(centre - 40), *(centre + 40)], **label, "sets": []})
            continue
        holds[0].update({"landmarks": points} if len(points) else {}, sets=["train"], score=None)
    return faces


def scaled(face: dict, scale: np.ndarray) -> dict:
    def moved(points):
        return ((np.array(points, float).reshape(-1, 2) + 0.5) * scale - 0.5).round(2)

    result = {"box": moved(face["box"]).ravel().tolist(), "sets": face["sets"]}
    if "landmarks" in face:
        points = moved([(np.nan, np.nan) if p is None else p for p in face["landmarks"]])
        result["landmarks"] = [None if np.isnan(p[0]) else p for p in points.tolist()]
    return result | ({"score": round(face["score"], 2)} if face.get("score") else {})


def pack(name: str, data: Path, scrfd: Teacher, out: Path) -> None:
    plan = PLANS[name]
    lines = (data / name / "labels.jsonl").read_text().splitlines()
    by_path = {data / name / record["image"]: record for record in map(json.loads, lines)}
    records = [by_path[image.path] for image in training_images(data, name)[: plan.most]]
    (out / name / "images").mkdir(parents=True, exist_ok=True)
    lines = []
    for number, record in enumerate(records):
        source = data / name / record["image"]
        image, faces = cv2.imread(str(source)), record.get("faces", [])
        scale = min(1.0, plan.longest_side / max(image.shape))
        if plan.look_at:
            faces = complete(name, faces, scrfd(image, plan))
        size = np.round(np.array(image.shape[1::-1]) * scale).astype(int)
        faces = [scaled(face, size / image.shape[1::-1]) for face in faces]
        path = f"images/{number}.jpg"
        if scale == 1:
            shutil.copyfile(source, out / name / path)
        else:
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            cv2.imwrite(str(out / name / path), image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
        lines.append(json.dumps({"image": path, "faces": faces}) + "\n")
    (out / name / "labels.jsonl").write_text("".join(lines))
    print(f"{name}: {len(lines)} images", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    cv2.setNumThreads(1)
    for set_name in sys.argv[4:] or PLANS:
        pack(set_name, Path(sys.argv[1]), Teacher(sys.argv[2]), Path(sys.argv[3]))
