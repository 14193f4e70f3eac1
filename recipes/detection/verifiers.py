"""Training verifiers on mined candidates, alone or after a teacher."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from facepin import Scheme
from facepin.geometry import Pixels
from facepin.training.augment import smear, vary_light
from facepin.training.bank import Bank
from facepin.training.detection.boxes import paired_iou
from facepin.training.detection.verifier import Verdict, VerifierNet
from facepin.training.tensors import BatchRandom, constant, similarity
from recipes.detection.mining import Candidates

_FIVE_MIRROR = Scheme.load("five").mirror
_LEAST_OVERLAP = 0.25  # from which a candidate is to be moved onto the face
_TEACHER_SHARE = 0.6  # where labels are known too
_HELD_OUT_BATCHES = 4


class VerifierTask:
    """Several verifiers learn side by side, so that the teacher judges each candidate once."""

    def __init__(
        self,
        nets: dict[str, VerifierNet],
        bank: Bank,
        taught: Candidates,
        held_out: Candidates,
        batch_size: int,
        teacher: VerifierNet | None = None,
    ) -> None:
        self.net = nn.ModuleDict(nets).to(bank.device, memory_format=torch.channels_last)
        self._bank, self._taught, self._teacher = bank, taught, teacher
        self._held_out = held_out[held_out.known]
        self._random = BatchRandom(batch_size, bank.device)

    def loss(self) -> Tensor:
        drawn, as_searched = self._draw()
        verdict = None
        if self._teacher is not None:
            with torch.no_grad():
                verdict = self._teacher(self._cut(self._teacher, drawn, as_searched))
        losses = [
            _loss(net(_varied(self._cut(net, drawn, as_searched))), drawn, verdict)
            for net in self.net.values()
        ]
        return torch.stack(losses).sum()

    def validate(self, nets: nn.Module) -> float:
        """The last verifier's loss on the labels alone."""
        *_, net = nets.values()
        count, losses = self._random.count, []
        for start in range(0, _HELD_OUT_BATCHES * count, count):
            rows = torch.arange(start, start + count, device=self._bank.device)
            part = self._held_out[rows % len(self._held_out)]
            pixels = self._cut(net, part, torch.zeros_like(part.known))
            losses.append(_loss(net(pixels), part, None))
        return float(torch.stack(losses).mean())

    def samples(self, name: str) -> list[Pixels]:
        """Training crops for export."""
        crops = [_varied(self._cut(self.net[name], *self._draw())) for _ in range(8)]
        return [batch[:64].round().byte().cpu().numpy() for batch in crops]

    def _draw(self) -> tuple[Candidates, Tensor]:
        """Candidates, moved a little and half of them mirrored, and which to cut as searched."""
        random = self._random
        drawn = self._taught[
            torch.randint(len(self._taught), (random.count,), device=random.device)
        ]
        shift, zoom, flipped = (
            random.normal(0.05, 1, 2),
            random.normal(0.07).exp(),
            random.chance(0.5),
        )
        flip = similarity(torch.ones_like(zoom), 0 * zoom, flipped)
        to_crop = flip.diagonal(dim1=1, dim2=2)[:, None] / zoom[:, None, None]
        corners, points = (
            (p - shift) * to_crop for p in (drawn.boxes.view(-1, 2, 2), drawn.points)
        )
        mirrored = points[:, constant(_FIVE_MIRROR, random.device)]
        moved = replace(
            drawn,
            centres=drawn.centres + (drawn.steps * shift).sum(dim=2) * drawn.sizes[:, None],
            steps=drawn.steps * flip.diagonal(dim1=1, dim2=2)[:, None],
            sizes=drawn.sizes * zoom,
            boxes=torch.cat([corners.amin(dim=1), corners.amax(dim=1)], dim=1),
            points=torch.where(flipped[:, None, None], mirrored, points),
        )
        return moved, random.chance(0.5)

    def _cut(self, net: VerifierNet, drawn: Candidates, as_searched: Tensor) -> Tensor:
        """Where `as_searched`, the crop has no more detail than the search saw."""
        step = drawn.sizes * (net.margin / net.side)
        softness = 0.25 + as_searched * (-step.log2()).relu()
        return self._bank.cut(
            drawn.images, drawn.centres, drawn.steps * step[:, None, None], net.side, softness
        )


def _varied(pixels: Tensor) -> Tensor:
    return vary_light(smear(pixels, 0.05, 0.12), 0.55)


def _loss(found: Verdict, drawn: Candidates, teacher: Verdict | None) -> Tensor:
    """The score learns whether the verifier's own box will count as a hit."""
    overlaps, generalised = paired_iou(found.boxes, drawn.boxes)
    goal = ((overlaps.detach() - 0.49) / 0.05).sigmoid() * (drawn.overlaps > 0.1)
    weight = drawn.known.float()
    on_a_face = weight * (drawn.overlaps > _LEAST_OVERLAP)
    gaps = ((found.points - drawn.points.nan_to_num()).abs() * drawn.points.isfinite()).mean((1, 2))
    shape_loss = on_a_face * (1 - generalised + 2 * gaps)
    if teacher is not None:
        belief = teacher.logits.sigmoid()
        goal, weight = goal.lerp(belief, 1 - weight * (1 - _TEACHER_SHARE)), 1 + 0 * weight
        gaps = (found.points - teacher.points).abs().mean(dim=(1, 2))
        imitation = 1 - paired_iou(found.boxes, teacher.boxes)[1] + 2 * gaps
        shape_loss = 0.7 * shape_loss + 0.5 * belief * imitation
    score_loss = functional.binary_cross_entropy_with_logits(found.logits, goal, weight)
    return score_loss + 1.5 * shape_loss.mean()
