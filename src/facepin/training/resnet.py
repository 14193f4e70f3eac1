"""ResNet-18 (He et al., 2016) without its classifier, under the usual parameter names."""

from collections import OrderedDict

from torch import Tensor, nn


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, conv: type[nn.Conv2d]) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = conv(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = conv(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(conv(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return nn.functional.relu(change + self.downsample(x))


class ResNet18(nn.Sequential):
    """(N, channels, H, W) to the last stage's map: (N, 512, H/32, W/32) with all four."""

    def __init__(
        self, channels: int = 3, stages: int = 4, conv: type[nn.Conv2d] = nn.Conv2d
    ) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict(
            conv1=nn.Conv2d(channels, 64, 7, 2, 3, bias=False),
            bn1=nn.BatchNorm2d(64),
            relu=nn.ReLU(),
            maxpool=nn.MaxPool2d(3, 2, 1),
        )
        for stage in range(stages):
            width = 64 * 2**stage
            blocks = _Block(max(64, width // 2), width, conv), _Block(width, width, conv)
            layers[f"layer{stage + 1}"] = nn.Sequential(*blocks)
        super().__init__(layers)
