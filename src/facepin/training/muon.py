"""Muon (Jordan et al., 2024): momentum, orthogonalised for each weight matrix.

PyTorch's own takes neither convolution kernels nor a rate held on the device.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_RMS = 0.2  # updates are scaled to Adam's usual size, so that both take the same rate


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)  # equal shapes are orthogonalised in one batch
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                gradients = torch.stack([weight.grad for weight in weights]).flatten(2)
                state = self.state[weights[0]]
                if not state:
                    state["momentum"] = torch.zeros_like(gradients)
                momentum = state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
                updates = _orthogonalised(gradients.lerp_(momentum, _MOMENTUM)).float()
                updates *= group["lr"] * (_ADAM_RMS * max(updates.shape[1:]) ** 0.5)
                kept = 1 - group["lr"] * group["weight_decay"]
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(kept).sub_(update.reshape(weight.shape))


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.to(low_precision(x.device) or torch.float32)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def low_precision(device: torch.device) -> torch.dtype | None:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    return (
        torch.bfloat16 if device.type == "cuda" or torch.cpu._is_avx512_bf16_supported() else None
    )
