"""DINOv2-small as the trunk of the verifiers' teacher."""

import torch
from torch import nn
from torch.nn import functional

CELLS, PATCH, WIDTH, HEADS, DEPTH, NECK = 8, 14, 384, 6, 12, 48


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
    """(N, 112, 112, 3) pixels to (N, 48, 8, 8), from facebook/dinov2-small's weights."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        start = "embeddings.patch_embeddings.projection."
        self.patches.load_state_dict({part: weights[start + part] for part in ("weight", "bias")})
        first, places = weights["embeddings.position_embeddings"].float().split([1, 37 * 37], dim=1)
        places = functional.interpolate(places.mT.unflatten(2, (37, 37)), CELLS, mode="area")
        self.places = nn.Parameter(places.flatten(2).mT.contiguous())
        self.summary = nn.Parameter(first + weights["embeddings.cls_token"])
        self.blocks = nn.Sequential(*(Block(weights, f"encoder.layer.{i}.") for i in range(DEPTH)))
        self.neck = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, NECK), nn.GELU())

    def forward(self, pixels):
        x = self.patches((pixels.permute(0, 3, 1, 2) - 114) / 58).flatten(2).mT + self.places
        x = self.blocks(torch.cat([self.summary.expand(len(x), -1, -1), x], dim=1))
        return self.neck(x[:, 1:]).mT.unflatten(2, (CELLS, CELLS))
