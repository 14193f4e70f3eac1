"""The detector's loss, and the mining of its false detections."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin.engine.detection.cells import STRIDES
from facepin.geometry import Pixels
from facepin.training.detection.boxes import box_sizes, paired_iou
from facepin.training.detection.crops import SIDE, Batch, DetectorCrops, Source, tile_centres
from facepin.training.detection.net import DetectorNet, cell_places, decode
from facepin.training.tensors import constant, transform

_SIZES_BY_STRIDE = ((0.0, 40.0), (24.0, 96.0), (64.0, 1e9))
_NEIGHBOURS = tuple((x, y) for y in (-1, 0, 1) for x in (-1, 0, 1))
_CELLS_A_FACE = 4
_MINED_KEPT, _MINED_A_STEP, _MINED_WEIGHT, _MINED_SCORE = 8192, 4, 0.025, 0.2


class DetectorTask:
    def __init__(
        self,
        net: DetectorNet,
        crops: DetectorCrops,
        sources: Sequence[Source],
        held_out: Sequence[Source],
        batch_size: int,
    ) -> None:
        device = crops.bank.device
        self.net = net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._crops, self._batch_size = crops, batch_size
        self._places = cell_places(SIDE, device)
        self._aims = functional.pad(crops.aims(sources), (0, 0, _MINED_KEPT, 0))
        self._mined_count = torch.zeros((), dtype=torch.long, device=device)
        aims = crops.aims(held_out)
        self._validation = [crops.draw(aims, batch_size) for _ in range(6)]

    def loss(self) -> Tensor:
        batch = self._crops.draw(self._aims, self._batch_size)
        logits, boxes, points = decode(self.net(batch.pixels), self._places)
        self._mine(batch, logits.detach(), boxes.detach())
        return self._loss(batch, logits, boxes, points)

    def validate(self, net: nn.Module) -> float:
        losses = [self._loss(b, *decode(net(b.pixels), self._places)) for b in self._validation]
        return float(torch.stack(losses).mean())

    def samples(self) -> list[Pixels]:
        """Training crops for export."""
        batches = (self._crops.draw(self._aims, self._batch_size).pixels for _ in range(2))
        return list(
            torch.cat(list(batches))[:192]
            .round()
            .byte()
            .cpu()
            .numpy()
            .reshape(-1, 8, SIDE, SIDE, 3)
        )

    def _loss(self, batch: Batch, logits: Tensor, boxes: Tensor, points: Tensor) -> Tensor:
        crop = torch.arange(len(logits), device=logits.device)[:, None]
        with torch.no_grad():
            face, taught, excused = self._assign(batch, logits, boxes)
        true_boxes, true_points = batch.boxes[crop, face], batch.points[crop, face]
        overlap, generalised = paired_iou(boxes, true_boxes)
        # The score learns the overlap, so that the best box of a cluster is the one that is kept.
        goal = overlap.detach() * taught
        score_loss = functional.binary_cross_entropy_with_logits(logits, goal, reduction="none")
        score_loss = score_loss * (logits.sigmoid() - goal).square() * (taught | ~excused)
        size = box_sizes(true_boxes)
        known = true_points.isfinite() & (taught & (size > 12))[..., None, None]
        gaps = (points - true_points.nan_to_num()).abs() * known
        shape_loss = 1.0 * (1 - generalised) + 1.5 * gaps.mean(dim=(2, 3)) / size.clamp_min(1)
        return (score_loss + shape_loss * taught).sum() / taught.sum().clamp_min(1)

    def _assign(self, batch: Batch, logits: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell: its face, whether it is to find it, and whether it may fire freely.

        A face takes the best few of the 3 x 3 cells round its centre, on the grids that suit it.
        """
        device, count = logits.device, len(logits)
        strides = constant(STRIDES, device)[:, None, None]
        across = SIDE // strides
        firsts = (across * across).cumsum(0) - across * across
        centres = ((batch.boxes[..., :2] + batch.boxes[..., 2:]) / 2)[:, :, None, None]
        at = (centres / strides).floor().long() + constant(_NEIGHBOURS, device)  # (N, G, 3, 9, 2)
        on_grid = ((at >= 0) & (at < across)).all(dim=4)
        cells = ((firsts + at[..., 1:] * across + at[..., :1])[..., 0] * on_grid).flatten(2)
        size = box_sizes(batch.boxes)[..., None, None]
        least, most = constant(_SIZES_BY_STRIDE, device).T[..., None]
        suited = (on_grid & (size >= least) & (size < most)).flatten(2)
        distance = (((at + 0.5) * strides - centres) / strides).square().sum(dim=4).flatten(2)
        crop = torch.arange(count, device=device)[:, None, None]
        overlap = paired_iou(boxes[crop, cells], batch.boxes[:, :, None])[0]
        merit = (overlap + 0.05) ** 3 * logits[crop, cells].sigmoid().sqrt() * (-distance).exp()
        merit, best = (merit * (suited & batch.wanted[..., None])).topk(_CELLS_A_FACE)
        quota = (size[..., 0] / 4).clamp_min(2)  # a tiny face reaches fewer cells
        merit = merit * (torch.arange(_CELLS_A_FACE, device=device) < quota)
        # Where faces want one cell, the best claim wins: rank and face are packed in one integer.
        faces = torch.arange(cells.shape[1], device=device)[:, None]
        claims = ((merit.pow(0.25) * 1e5).long() * len(faces) + faces) * (merit > 0)
        blank = torch.zeros_like(logits, dtype=torch.long)
        won = blank.scatter_reduce(1, cells.gather(2, best).flatten(1), claims.flatten(1), "amax")
        unwanted = suited & (batch.present & ~batch.wanted)[..., None]
        excused = blank.scatter_reduce(1, cells.flatten(1), unwanted.flatten(1).long(), "amax")
        return won % len(faces), won > 0, excused > 0

    def _mine(self, batch: Batch, logits: Tensor, boxes: Tensor) -> None:
        """Aim later crops at the surest detections in pictures that have no face."""
        images, centres, steps = batch.tiles
        tile_of_cell = (self._places[:, 0] > SIDE / 2) + 2 * (self._places[:, 1] > SIDE / 2)
        faceless = (self._crops.face_counts[images] == 0).view(-1, 4)[:, tile_of_cell]
        scores, cells = (logits.sigmoid() * faceless).max(dim=1)
        scores, crops = scores.topk(_MINED_A_STEP)
        box, tile = boxes[crops, cells[crops]], 4 * crops + tile_of_cell[cells[crops]]
        offset = (box[:, :2] + box[:, 2:]) / 2 - tile_centres(len(images), box.device)[tile]
        at = centres[tile] + transform(steps[tile], offset[:, None])[:, 0]
        step = steps[tile, 0].norm(dim=1)
        zoom, same = -step.log(), torch.ones_like(step)
        columns = images[tile].float(), *at.T, box_sizes(box) * step, zoom - 0.4, zoom + 0.4
        rows = torch.stack([*columns, 0.3 * same, _MINED_WEIGHT / _MINED_KEPT * same], dim=1)
        sure = scores > _MINED_SCORE
        slots = (self._mined_count + torch.arange(_MINED_A_STEP, device=box.device)) % _MINED_KEPT
        self._aims[slots] = torch.where(sure[:, None], rows, self._aims[slots])
        self._mined_count += sure.sum()
