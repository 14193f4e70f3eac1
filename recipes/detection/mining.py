"""What the search network finds in training crops, right and wrong, for the verifiers to judge."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor, nn

from facepin.engine.detection.cells import LOGIT_SCALE
from facepin.training.detection.boxes import box_sizes, paired_iou
from facepin.training.detection.crops import SIDE, Batch, Source, tile_centres
from facepin.training.detection.net import cell_places, decode
from facepin.training.muon import low_precision
from facepin.training.tensors import BatchRandom, transform
from recipes.detection.photos import PhotoPack

_CELLS_A_CROP, _NMS_IOU = 96, 0.4
LEAST_SCORE, _EASY_SCORE = 0.015, 0.85
_EASY_KEPT, _WRONG_KEPT_PER_SCORE = 0.4, 20
LEAST_RARE_SIZE = 30  # smaller candidates abound in crowds, so fewer of them are kept
SMALLEST_LABELLED = 26  # pixels, in the sets whose boxes a model gave


@dataclass
class Candidates:
    """Labels are in candidate sizes from the candidate's centre, on the axes of its crop."""

    images: Tensor
    centres: Tensor
    steps: Tensor
    """(N, 2, 2): from the search's pixels to the photo's."""
    sizes: Tensor
    """In the search's pixels."""
    boxes: Tensor
    """(N, 4): the label that it overlaps most."""
    points: Tensor
    overlaps: Tensor
    known: Tensor
    """Whether the labels can be relied on here."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def resampled(self, weights: Tensor, count: int) -> Self:
        return self[BatchRandom(count, weights.device).rows(weights.cumsum(0))]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@torch.no_grad()
def mined(
    net: nn.Module, photos: PhotoPack, sources: list[Source], crops: int, batch: int
) -> Candidates:
    """From `crops` crops."""
    device, parts = photos.crops.bank.device, []
    aims, places = photos.crops.aims(sources), cell_places(SIDE, device)
    precision = low_precision(device)
    for _ in range(max(1, crops // batch)):
        drawn = photos.crops.draw(aims, batch)
        with torch.autocast(device.type, precision, bool(precision)):
            logits, boxes, _ = decode(net(drawn.pixels), places)
        parts.append(_candidates(drawn, logits, boxes, photos.complete))
    return Candidates.join(parts)


def hardness(scores: Tensor, overlaps: Tensor) -> Tensor:
    """From 0 to 1: how much there is to learn from each candidate."""
    right = torch.where(scores > _EASY_SCORE, _EASY_KEPT, 1)
    return torch.where(overlaps > 0.5, right, _WRONG_KEPT_PER_SCORE * scores).clamp_max(1)


def _candidates(drawn: Batch, logits: Tensor, boxes: Tensor, complete: Tensor) -> Candidates:
    scores, cells = (LOGIT_SCALE * logits).sigmoid().topk(_CELLS_A_CROP)
    boxes = boxes.gather(1, cells[..., None].expand(-1, -1, 4))
    beaten = paired_iou(boxes[:, :, None], boxes[:, None])[0].triu(1).amax(dim=1) > _NMS_IOU
    crop, rank = (~beaten & (scores > LEAST_SCORE)).nonzero().T
    boxes, scores = boxes[crop, rank], scores[crop, rank]
    overlaps = paired_iou(boxes[:, None], drawn.boxes[crop])[0] * drawn.present[crop]
    overlaps, face = overlaps.max(dim=1)

    middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, box_sizes(boxes).clamp_min(2)
    quarter = (middles > SIDE / 2).long()
    tile = 4 * crop + quarter[:, 0] + 2 * quarter[:, 1]
    images_of_tiles, centres, steps = drawn.tiles
    offsets = middles - tile_centres(len(centres), boxes.device)[tile]
    # The verifier sees past the edge of a crop or of a mosaic's tile, where labels are cut off.
    mosaic = (images_of_tiles[4 * crop] != images_of_tiles[4 * crop + 3])[:, None]
    room = torch.where(mosaic, SIDE / 4 - offsets.abs(), SIDE / 2 - (middles - SIDE / 2).abs())
    whole = (room > (boxes[:, 2:] - boxes[:, :2]) / 2 + 0.1 * sizes[:, None] + 1).all(dim=1)
    chance = hardness(scores, overlaps) * (sizes / LEAST_RARE_SIZE).clamp_max(1)

    images, steps = images_of_tiles[tile], steps[tile]
    large = sizes * steps[:, 0].norm(dim=1) > SMALLEST_LABELLED
    unwanted = ~drawn.wanted[crop, face] & (overlaps > 0.1)
    overfull = drawn.present.view(len(images_of_tiles), -1).all(dim=1)[tile]  # labels were dropped
    labels = drawn.boxes[crop, face].view(-1, 2, 2), drawn.points[crop, face]
    corners, points = ((label - middles[:, None]) / sizes[:, None, None] for label in labels)
    found = Candidates(
        images=images,
        centres=centres[tile] + transform(steps, offsets[:, None])[:, 0],
        steps=steps,
        sizes=sizes,
        boxes=corners.flatten(1),
        points=points,
        overlaps=overlaps,
        known=~unwanted & (((complete[images] | large) & ~overfull) | (overlaps > 0.5)),
    )
    return found[whole & (torch.rand_like(chance) < chance)]
