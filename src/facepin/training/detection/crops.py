"""Batches for the detector: crops round faces at many sizes and rolls, half of them mosaics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from facepin.datasets import LabelledImage
from facepin.geometry import Floats
from facepin.training.augment import smear, vary_light
from facepin.training.bank import Bank
from facepin.training.tensors import BatchRandom, constant, inverse, similarity, transform

SIDE = 256
_TILE = SIDE // 2
_TILE_CENTRES = tuple((x * _TILE, y * _TILE) for y in (0.5, 1.5) for x in (0.5, 1.5))
_FACES_IN_TILE = 48
_LARGEST = 215  # square root of a box's area, in a crop
_SMALLEST, _SMALLEST_TURNED = 4.5, 13
_SMEARED, _LONGEST_SMEAR = 0.04, 0.03
_MIRROR = (1, 0, 2, 4, 3)


@dataclass(frozen=True)
class Source:
    """Some pictures of the bank, and how to draw from them."""

    images: Sequence[int]
    share: float
    turned: float = 0.3
    """The share of crops at any roll."""
    zooms: tuple[float, float] | None = None
    """A range of scales. Without it, a face is brought to any size that the network sees."""


class Batch(NamedTuple):
    """Coordinates are measured from a crop's corner. Each has G places for faces."""

    pixels: Tensor
    boxes: Tensor
    """(N, G, 4)."""
    points: Tensor
    """(N, G, 5, 2), NaN where unknown."""
    present: Tensor
    """(N, G): the place holds a face."""
    wanted: Tensor
    """(N, G): and it must be found."""
    tiles: tuple[Tensor, Tensor, Tensor]
    """For each quarter of each crop: its picture, centre there, and step."""


class DetectorCrops:
    def __init__(self, bank: Bank, labels: Sequence[LabelledImage]) -> None:
        """`labels` go with the bank's pictures; faces have a box, and five points or none."""
        self.bank, device = bank, bank.device
        self._labels = labels
        faces = [face for image in labels for face in image.faces]
        no_points = np.full((5, 2), np.nan, np.float32)
        boxes = [face.box for face in faces] + [np.zeros(4, np.float32)]
        points = [no_points if face.landmarks is None else face.landmarks for face in faces]
        self._boxes = torch.tensor(np.array(boxes), device=device)
        self._points = torch.tensor(np.array([*points, no_points]), device=device)
        self._ignored = torch.tensor([face.ignored for face in faces] + [True], device=device)
        self.face_counts = torch.tensor([len(image.faces) for image in labels], device=device)
        self._first_faces = self.face_counts.cumsum(0) - self.face_counts
        self._most_faces = max(_FACES_IN_TILE, int(self.face_counts.max()))

    def aims(self, sources: Sequence[Source]) -> Tensor:
        """Rows of: picture, x, y, face size, least and most log zoom, share turned, weight."""
        sizes = self.bank.shapes[:, 0].cpu().numpy()
        tables = []
        for source in sources:
            table = np.concatenate([self._aims_at(i, sizes[i], source) for i in source.images])
            table[:, 7] *= source.share / table[:, 7].sum()
            tables.append(table)
        return torch.tensor(np.concatenate(tables), dtype=torch.float32, device=self.bank.device)

    def _aims_at(self, image: int, image_size: np.ndarray, source: Source) -> Floats:
        boxes = [face.box for face in self._labels[image].faces if not face.ignored]
        if boxes:
            corners = np.reshape(np.array(boxes), (-1, 2, 2))
            centres = corners.mean(axis=1)
            sizes = np.sqrt(np.maximum(corners[:, 1] - corners[:, 0], 1).prod(axis=1))
        else:
            centres = np.random.default_rng(image).random((4, 2)) * image_size
            sizes = np.full(4, 60.0)
        rows = np.empty((len(sizes), 8), np.float32)
        rows[:, 0], rows[:, 1:3], rows[:, 3], rows[:, 6] = image, centres, sizes, source.turned
        if source.zooms:
            rows[:, 4:6], rows[:, 7] = np.log(source.zooms), len(sizes) ** -0.5
        else:
            most = np.minimum(2.5, _LARGEST / sizes)
            rows[:, 4], rows[:, 5] = np.log(10 / sizes), np.log(most)
            rows[:, 7] = np.minimum(sizes, 100) / 100 / len(sizes) ** 0.6
        return rows

    def draw(self, aims: Tensor, count: int) -> Batch:
        device = self.bank.device
        mosaic = BatchRandom(count, device).chance(0.45).repeat_interleave(4)
        images, centres, steps, turned = self._place_tiles(aims, mosaic)
        softness = BatchRandom(4 * count, device).uniform(-0.1, 0.4)
        tiles = self.bank.cut(images, centres, steps, _TILE, softness)
        pixels = tiles.view(count, 2, 2, _TILE, _TILE, 3).transpose(2, 3).reshape(-1, SIDE, SIDE, 3)
        faces = self._faces_in(images, centres, steps, mosaic, turned)
        boxes, points, present, wanted = (
            part.unflatten(0, (-1, 4)).flatten(1, 2) for part in faces
        )
        pixels = vary_light(smear(pixels, _SMEARED, _LONGEST_SMEAR))
        return Batch(pixels, boxes, points, present, wanted, (images, centres, steps))

    def _place_tiles(self, aims: Tensor, mosaic: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each tile of a mosaic has a view of its own; those of a plain crop share the first's."""
        random = BatchRandom(len(mosaic), mosaic.device)
        aim = aims[random.rows(aims[:, 7].cumsum(0))]
        images, size, span = aim[:, 0].long(), aim[:, 3], torch.where(mosaic, _TILE, SIDE)
        most = torch.minimum(aim[:, 5], (_LARGEST / SIDE * span / size).log())
        filling = (0.7 * span / self.bank.shapes[images, 0].amax(dim=1)).log()
        zoom = random.uniform(torch.minimum(torch.maximum(aim[:, 4], filling), most), most).exp()
        turned = random.chance(aim[:, 6]) & (size * zoom > 1.3 * _SMALLEST_TURNED)
        angle = random.normal(0.1) * random.chance(0.4) + random.normal(0.5) * random.chance(0.06)
        angle = torch.where(turned, random.uniform(-math.pi, math.pi), angle)
        steps = similarity(1 / zoom, angle, random.chance(0.5))
        reach = (span - 0.5 * size * zoom)[:, None] * random.uniform(-0.5, 0.5, 2)
        views = aim[:, 1:3] + transform(steps, reach[:, None])[:, 0]
        half = self.bank.shapes[images, 0] / 2
        room = (half - (0.4 * span / zoom)[:, None]).abs()  # or most of the view would be padding
        views = half + torch.maximum(torch.minimum(views - half, room), -room)
        own = torch.arange(len(mosaic), device=mosaic.device)
        leader = torch.where(mosaic, own, own // 4 * 4)
        offsets = (tile_centres(len(mosaic), mosaic.device) - _TILE) * ~mosaic[:, None]
        centres = views[leader] + transform(steps[leader], offsets[:, None])[:, 0]
        return images[leader], centres, steps[leader], turned[leader]

    def _faces_in(
        self, images: Tensor, centres: Tensor, steps: Tensor, mosaic: Tensor, turned: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        to_tile = inverse(steps)
        middles = tile_centres(len(images), images.device)[:, None]
        order = torch.arange(self._most_faces, device=images.device)
        real = order < self.face_counts[images, None]
        rows = (self._first_faces[images, None] + order) * real
        corners = self._boxes[rows]
        at = transform(to_tile, (corners[..., :2] + corners[..., 2:]) / 2 - centres[:, None])
        # A face belongs to the tile that its centre is in, or has just left by an outer edge.
        inward = at * (_TILE - middles).sign()
        near = (at.abs() < _TILE / 2 + 12) & (mosaic[:, None, None] | (inward < _TILE / 2))
        present, chosen = (real & near.all(dim=2)).float().topk(_FACES_IN_TILE)
        rows, at = rows.gather(1, chosen), at.gather(1, chosen[..., None].expand(-1, -1, 2))
        # The box of a turned face is that of its ellipse, which stays tight.
        radii = (self._boxes[rows, 2:] - self._boxes[rows, :2]) / 2
        radii = transform(to_tile.square(), radii.square()).sqrt()
        low = ((middles - _TILE / 2) * mosaic[:, None, None]).expand_as(at)
        high = low + torch.where(mosaic, _TILE, SIDE)[:, None, None]
        ends = [(middles + at + sign * radii).clamp(low, high) for sign in (-1, 1)]
        area = 4 * radii.prod(dim=2)
        smallest = torch.where(turned, _SMALLEST_TURNED, _SMALLEST)[:, None]
        wanted = (ends[1] - ends[0]).prod(dim=2) > 0.5 * area
        wanted &= (area > smallest**2) & (area < (1.2 * _LARGEST) ** 2) & ~self._ignored[rows]
        points = transform(to_tile, self._points[rows].flatten(1, 2) - centres[:, None]) + middles
        points = points.unflatten(1, (-1, 5))
        flipped = steps[:, 0, 0] * steps[:, 1, 1] < steps[:, 0, 1] * steps[:, 1, 0]
        mirrored = points[:, :, constant(_MIRROR, points.device)]
        points = torch.where(flipped[:, None, None, None], mirrored, points)
        return torch.cat(ends, dim=2), points, present > 0, wanted & (present > 0)


def tile_centres(count: int, device: torch.device) -> Tensor:
    """(count, 2): where each tile's centre is in its crop."""
    return constant(_TILE_CENTRES, device).repeat(count // 4, 1)
