"""A pack's faces, real and synthetic, as examples on the device."""

from pathlib import Path

import cv2
import numpy as np
import torch

from facepin.training.bank import Bank
from facepin.training.landmarks.examples import HeadExamples
from facepin.training.tensors import best_device
from recipes import arrays
from recipes.landmarks.sets import labelled_faces

# 300-W is small, but only its points were placed by people.
SHARES = {
    "300w-train": 0.2,
    "aflw-train": 0.02,
    "wider-train": 0.11,
    "mtfl": 0.07,
    "news": 0.12,
    "fairface": 0.11,
    "utkface": 0.025,
    "mafa": 0.015,
    "turned": 0.12,
    "eyes": 0.07,
    "expressions": 0.06,
    "mistakes": 0.06,
    "parts": 0.02,
}


class FacePack:
    def __init__(self, pack: Path, most: int | None) -> None:
        taught, held_out = labelled_faces(pack)
        taught |= {path.stem: arrays.load(path) for path in pack.glob("synthetic/*.npz")}
        taught["mistakes"] = arrays.load(pack / "negatives.npz")
        taught = {name: arrays.rows_of(table, slice(most)) for name, table in taught.items()}
        self._jpegs, self._device = [], best_device()
        self.sets = {name: self._examples(table) for name, table in taught.items()}
        self.held_out = {name: self._examples(table) for name, table in held_out.items()}
        self.sets["parts"] = parts_of_faces(self.sets["300w-train"])
        print({name: len(examples) for name, examples in self.sets.items()}, flush=True)
        cv2.setNumThreads(1)
        self.bank = Bank(self._jpegs, arrays.decoded, self._device)

    def mixed(self, **factors: float) -> HeadExamples:
        """All sets in one, with their shares times any `factors`."""
        shares = [(part, SHARES[name] * factors.get(name, 1)) for name, part in self.sets.items()]
        return HeadExamples.join(shares)

    def _examples(self, table: arrays.Table) -> HeadExamples:
        count, is_face = len(table["jpeg"]), "mesh" in table
        sizes = np.linalg.norm(table["frame"][:, 1], axis=1)
        if is_face:  # small faces teach less, and real profiles are scarce
            weights = np.clip(sizes / 70, 0.05, 1) * (1 + (table["rotation"][:, 2, 2] < 0.65))
        else:
            weights = table["score"].clip(0.05, 0.3)

        def column(name: str, *shape: int) -> np.ndarray:
            return table[name] if is_face else np.zeros((count, *shape), np.float32)

        columns = {
            "images": len(self._jpegs) + np.arange(count),
            "centres": table["frame"][:, 0],
            "axes": table["frame"][:, 1],
            "points": column("ibug", 68, 2),
            "slack": column("ibug_slack", 68),
            "is_face": np.full(count, is_face),
            "weights": np.float32(weights),
            "five": column("five", 5, 2),
            "mesh": column("mesh", 478, 3),
            "mesh_slack": column("mesh_slack"),
            "rotation": column("rotation", 3, 3),
            "expressions": column("expressions", 51),
            "expression_weights": column("expression_weight", 51),
            "uncovered": column("uncovered", 68),
        }
        self._jpegs += list(table["jpeg"])
        return HeadExamples(**{n: torch.tensor(v, device=self._device) for n, v in columns.items()})


def parts_of_faces(faces: HeadExamples) -> HeadExamples:
    """Small frames on eyes, mouths and hair, which in a close-up a detector takes for faces."""
    parts = faces[torch.arange(len(faces)).repeat(6)]
    sizes = parts.axes.norm(dim=1, keepdim=True)
    parts.centres = parts.centres + 0.35 * sizes * torch.randn_like(parts.centres)
    angles = 6.283 * torch.rand_like(sizes) * (torch.rand_like(sizes) < 0.5)
    directions = torch.cat([angles.cos(), angles.sin()], dim=1)
    parts.axes = directions * sizes * (0.12 + 0.25 * torch.rand_like(sizes))
    parts.is_face[:] = False
    return parts
