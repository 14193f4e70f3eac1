"""Layers that suit int8 on a CPU: dense convolutions, with nothing between them but a ReLU."""

import copy
from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 64  # of a 7-bit weight, on each side of zero
_PIXEL_MEAN, _PIXEL_STD = 114.0, 58.0

Net = TypeVar("Net", bound=nn.Module)


class FakeQuantisedConv(nn.Conv2d):
    """Trains with its weights rounded as export will round them, so that export loses nothing."""

    def rounded(self) -> Tensor:
        weight = self.weight.detach()
        step = weight.abs().amax(dim=(1, 2, 3), keepdim=True).clamp_min(1e-12) / _LEVELS
        rounding: Tensor = (weight / step).round() * step - weight
        return self.weight + rounding  # the straight-through estimator

    def forward(self, input: Tensor) -> Tensor:
        return functional.conv2d(input, self.rounded(), self.bias, self.stride, self.padding)

    def for_export(self) -> nn.Conv2d:
        shape = self.in_channels, self.out_channels, self.kernel_size, self.stride, self.padding
        plain = nn.Conv2d(*shape)  # type: ignore[arg-type]
        plain.weight = nn.Parameter(self.rounded())
        plain.bias = (
            nn.Parameter(torch.zeros(self.out_channels)) if self.bias is None else self.bias
        )
        return plain


class PixelConv(FakeQuantisedConv):
    """Takes pixels from 0 to 255, and pads with black. Export folds its scaling away."""

    def forward(self, input: Tensor) -> Tensor:
        if pad := int(self.padding[0]):
            input = functional.pad(input, [pad] * 4)
        centred = (input - _PIXEL_MEAN) / _PIXEL_STD
        return functional.conv2d(centred, self.rounded(), None, self.stride)

    def for_export(self) -> nn.Conv2d:
        plain = super().for_export()
        plain.weight = nn.Parameter(plain.weight / _PIXEL_STD)
        plain.bias = nn.Parameter(-_PIXEL_MEAN * plain.weight.sum(dim=(1, 2, 3)))
        return plain


class PatchStem(nn.Module):
    """(N, H, W, 3) pixels to (N, width, H/4, W/4).

    A 4 x 4 convolution, stated on rows of four pixels as 12 channels: ONNX Runtime's quick int8
    kernel needs a multiple of four.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = PixelConv(12, width, (4, 1), (4, 1), bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, pixels: Tensor) -> Tensor:
        rows = pixels.reshape(pixels.shape[0], pixels.shape[1], -1, 12).permute(0, 3, 1, 2)
        return functional.relu(self.norm(self.conv(rows)))


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = FakeQuantisedConv(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    """`depth` convolutions, of which the first halves the map."""
    rest = (conv_bn_relu(outputs, outputs) for _ in range(depth - 1))
    return nn.Sequential(conv_bn_relu(inputs, outputs, stride=2), *rest)


class TopDown(nn.Module):
    """A feature pyramid's top-down step: adds what a coarser map knows to a finer one."""

    def __init__(self, coarse: int, fine: int, depth: int = 1) -> None:
        super().__init__()
        self.narrow = conv_bn_relu(coarse, fine, kernel=1)
        self.blend = nn.Sequential(*(conv_bn_relu(fine, fine) for _ in range(depth)))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        narrow = self.narrow(coarse)
        with torch.autocast(fine.device.type, enabled=False):  # it would widen this to float32
            doubled = functional.interpolate(narrow, scale_factor=2.0)
        blended: Tensor = self.blend(fine + doubled)
        return blended


class _ExportedTopDown(nn.Module):
    """The same sum without ONNX Runtime's slow resize.

    With each channel made twice, a coarse row is already a doubled one, and is added to two rows.
    """

    def __init__(self, plain: TopDown, one_size: bool) -> None:
        super().__init__()
        conv, norm, relu = cast(tuple[nn.Conv2d, nn.BatchNorm2d, nn.ReLU], plain.narrow)
        folded = nn.utils.fuse_conv_bn_eval(conv, norm)
        twice = nn.Conv2d(folded.in_channels, 2 * folded.out_channels, 1)
        twice.load_state_dict({key: torch.cat([v, v]) for key, v in folded.state_dict().items()})
        self.narrow, self.blend = nn.Sequential(twice, relu), plain.blend
        self._one_size = one_size

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        narrow, fine = self.narrow(coarse).permute(0, 2, 3, 1), fine.permute(0, 2, 3, 1)
        height, width, depth = map(int, fine.shape[1:]) if self._one_size else fine.shape[1:]
        summed = fine.reshape(-1, 2, width * depth) + narrow.reshape(-1, 1, width * depth)
        blended: Tensor = self.blend(summed.reshape(-1, height, width, depth).permute(0, 3, 1, 2))
        return blended


def replace_all(net: nn.Module, kind: type[Net], make: Callable[[Net], nn.Module]) -> None:
    for parent in list(net.modules()):
        for name, child in parent.named_children():
            if isinstance(child, kind):
                setattr(parent, name, make(child).eval())


def for_export(net: Net, *, one_size: bool = False) -> Net:
    """A copy on the CPU, in plain convolutions, for export. `one_size` fixes its shapes."""
    net = copy.deepcopy(net).cpu().eval()
    replace_all(net, FakeQuantisedConv, lambda conv: conv.for_export())
    replace_all(net, TopDown, lambda plain: _ExportedTopDown(plain, one_size))
    return net
