"""Fine-tune DINOv2-small on the labelled faces, then give 68 points to every face of the pack."""

from pathlib import Path

import torch
from common import arguments, read_sets, train
from face_sets import HELD_OUT, NAMES, examples_of
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

from facepin import Scheme
from facepin.geometry import to_points
from facepin.training.landmarks.net import LandmarkNet, accurate_net, frames_of
from facepin.training.landmarks.task import Examples, LandmarkTask, Variation, look

SCHEME = Scheme.load("ibug68")
SHARES = {"300w-train": 0.66, "aflw-train": 0.2, "mtfl": 0.14}
CELLS, PATCH, WIDTH, HEADS, DEPTH = 16, 14, 384, 6, 12


class Block(nn.Module):
    def __init__(self, weights: dict[str, torch.Tensor], start: str) -> None:
        super().__init__()

        def loaded(module: nn.Module, *names: str, scale: str = "") -> nn.Module:
            factor = weights[f"{start}{scale}.lambda1"].float() if scale else torch.ones(1)
            weight, bias = (
                torch.cat([weights[f"{start}{name}.{part}"] for name in names]).float()
                for part in ("weight", "bias")
            )
            weight = weight * factor.view(-1, *[1] * (weight.ndim - 1))
            module.load_state_dict({"weight": weight, "bias": bias * factor})
            return module

        parts = (f"attention.attention.{part}" for part in ("query", "key", "value"))
        self.norm = loaded(nn.LayerNorm(WIDTH, 1e-6), "norm1")
        self.qkv = loaded(nn.Linear(WIDTH, 3 * WIDTH), *parts)
        self.out = loaded(nn.Linear(WIDTH, WIDTH), "attention.output.dense", scale="layer_scale1")
        self.mlp = nn.Sequential(
            loaded(nn.LayerNorm(WIDTH, 1e-6), "norm2"),
            loaded(nn.Linear(WIDTH, 4 * WIDTH), "mlp.fc1"),
            nn.GELU(),
            loaded(nn.Linear(4 * WIDTH, WIDTH), "mlp.fc2", scale="layer_scale2"),
        )

    def forward(self, x):
        qkv = self.qkv(self.norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(functional.scaled_dot_product_attention(*qkv).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Dinov2(nn.Module):
    """(N, 224, 224, 3) pixels to (N, 384, 16, 16), from facebook/dinov2-small's weights."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        start = "embeddings.patch_embeddings.projection."
        self.patches.load_state_dict({part: weights[start + part] for part in ("weight", "bias")})
        first, places = weights["embeddings.position_embeddings"].float().split([1, 37 * 37], dim=1)
        places = functional.interpolate(places.mT.unflatten(2, (37, 37)), CELLS, mode="bicubic")
        self.places = nn.Parameter(places.flatten(2).mT.contiguous())
        self.summary = nn.Parameter(first + weights["embeddings.cls_token"])
        self.blocks = nn.Sequential(*(Block(weights, f"encoder.layer.{i}.") for i in range(DEPTH)))
        self.neck = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU())

    def forward(self, pixels):
        x = self.patches((pixels.permute(0, 3, 1, 2) - 114) / 58).flatten(2).mT + self.places
        x = self.blocks(torch.cat([self.summary.expand(len(x), -1, -1), x], dim=1))
        return self.neck(x[:, 1:]).mT.unflatten(2, (CELLS, CELLS))


@torch.no_grad()
def labelled(net: LandmarkNet, bank, examples: Examples, batch: int) -> dict[str, torch.Tensor]:
    """Two looks that settle the frame and mirror each other; their gap is the label's slack."""

    def points_of(part: Examples, flip: bool) -> torch.Tensor:
        view = look(bank, part, net.side, flipped=part.is_face & flip)
        with torch.autocast(bank.device.type, torch.bfloat16):
            points = view.to_picture(net(view.pixels).points)
        return points[:, list(SCHEME.mirror)] if flip else points

    points, slack = [], []
    for start in range(0, len(examples), batch):
        part = examples[torch.arange(start, start + batch, device=bank.device) % len(examples)]
        frames = frames_of(points_of(part, flip=False).cpu().numpy())
        part.centres = torch.tensor(to_points(frames.centres), device=bank.device)
        part.axes = torch.tensor(to_points(frames.axes), device=bank.device)
        plain, mirrored = points_of(part, flip=False), points_of(part, flip=True)
        points.append((plain + mirrored) / 2)
        slack.append((plain - mirrored).norm(dim=2) / part.axes.norm(dim=1, keepdim=True) / 2)
    count = len(examples)
    return {
        "points": (torch.cat(points)[:count] * 16).round().short().cpu(),  # sixteenths of a pixel
        "slack": (torch.cat(slack)[:count] * 1000).clamp_max(255).byte().cpu(),  # thousandths
    }


def fine_tuned(options, bank, sets: dict[str, Examples]) -> LandmarkNet:
    taught = {name: sets[name] for name in SHARES}
    held_out, taught["300w-train"] = sets["300w-train"][:HELD_OUT], sets["300w-train"][HELD_OUT:]
    taught["aflw-train"].slack += 0.03  # its points were moved onto the crops by a fit
    examples = Examples.join([(part, SHARES[name]) for name, part in taught.items()])
    net = LandmarkNet(Dinov2(load_file(options.dinov2)), CELLS * PATCH, WIDTH, CELLS)
    variation = Variation(loose_frame=0.3, covered=0.5, soft=0.25, wrong_way_up=0, light=0.9)
    task = LandmarkTask(net, SCHEME, bank, examples, held_out, options.batch, variation)
    factors = {f"trunk.blocks.{i}.": 0.85 ** (DEPTH - 1 - i) for i in range(DEPTH)}
    factors |= {"head": 15, "refiner": 15, "trunk.neck": 8, "trunk": 0.15}
    train(task, options, "teacher", optimiser="adam", rate_factors=factors, averaging=0.995)
    return net


def main() -> None:
    parser = arguments(__doc__, rate=1e-4, batch=96)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--dinov2", type=Path, help="its model.safetensors")
    source.add_argument("--accurate", type=Path, help="label with these weights; train nothing")
    parser.add_argument("--label", nargs="*", default=NAMES[1:], help="the sets to give points to")
    options = parser.parse_args()
    images, rows, bank = read_sets(options, list(dict.fromkeys([*SHARES, *options.label])))
    sets = {name: examples_of(images, part, bank.device) for name, part in rows.items()}
    if options.dinov2:
        net = fine_tuned(options, bank, sets)
    else:
        net = accurate_net().to(bank.device).eval()
        net.load_state_dict(load_file(options.accurate))
    options.out.mkdir(parents=True, exist_ok=True)
    for name in sets.keys() & options.label:
        labels = labelled(net, bank, sets[name], options.batch)
        labels["images"] = (sets[name].images - rows[name].start).int().cpu()
        save_file(labels, options.out / f"{name}.points")


if __name__ == "__main__":
    main()
