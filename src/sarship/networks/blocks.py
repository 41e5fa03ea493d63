"""Blocks that the networks share. Feature maps are (B, C, H, W)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Conv(nn.Sequential):
    """Convolution, batch norm and activation. The size is kept, but for the stride."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        activation: type[nn.Module] = nn.ReLU,
        *,
        dilation: int = 1,
        groups: int = 1,
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel - 1) // 2, dilation, groups, bias=False),
            nn.BatchNorm2d(outputs, momentum=0.03),
            activation(),
        )


class SiluConv(Conv):
    """The `Conv` of the YOLO family."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, **more: int) -> None:
        super().__init__(inputs, outputs, kernel, stride, nn.SiLU, **more)


class ResidualPair(nn.Module):
    """Two 3 x 3 convolutions added to their input, then ReLU."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pair = nn.Sequential(Conv(channels, channels), Conv(channels, channels, activation=nn.Identity))

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.pair(features)).relu()


class CrossStage(nn.Module):
    """A cross-stage partial block (Wang et al., 2020): half the channels pass `depth` bottlenecks, half go round."""

    def __init__(self, inputs: int, outputs: int, depth: int, *, residual: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.enter, self.bypass, self.leave = (
            SiluConv(inputs, half),
            SiluConv(inputs, half),
            SiluConv(2 * half, outputs),
        )
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(SiluConv(half, half), SiluConv(half, half, 3)) for _ in range(depth)
        )

    def forward(self, features: Tensor) -> Tensor:
        deep = self.enter(features)
        for bottleneck in self.bottlenecks:
            deep = deep + bottleneck(deep) if self.residual else bottleneck(deep)
        return self.leave(torch.cat([deep, self.bypass(features)], 1))


class SPPF(nn.Module):
    """Spatial pyramid pooling, with 5 x 5 pools in a row standing for 5, 9 and 13."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter, self.leave = SiluConv(channels, channels // 2), SiluConv(4 * (channels // 2), channels)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.enter(features)]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        return self.leave(torch.cat(pooled, 1))


class Blend(nn.Module):
    """Mix three feature maps by weights that sum to one at each position, chosen from three maps of evidence."""

    def __init__(self, channels: int, squeezed: int = 16) -> None:
        super().__init__()
        self.squeeze = nn.ModuleList(SiluConv(channels, squeezed) for _ in range(3))
        self.choose = nn.Conv2d(3 * squeezed, 3, 1)

    def weights(self, evidence: Sequence[Tensor]) -> Tensor:
        """(B, 3, H, W), in 32 bits: in 16 the softmax can overflow."""
        squeezed = torch.cat([squeeze(each) for squeeze, each in zip(self.squeeze, evidence, strict=True)], 1).float()
        with torch.autocast("cuda" if squeezed.is_cuda else "cpu", enabled=False):
            return self.choose(squeezed).softmax(1)

    def forward(self, maps: Sequence[Tensor], evidence: Sequence[Tensor]) -> Tensor:
        first, second, third = self.weights(evidence).to(maps[0].dtype).split(1, 1)
        return first * maps[0] + second * maps[1] + third * maps[2]


class Output(nn.Conv2d):
    """A head's last layer, giving (B, outputs, cells) that start near `biases`.

    Always in 32 bits: 16 would round a long ship's edges by a pixel.
    """

    def __init__(self, channels: int, biases: list[float]) -> None:
        super().__init__(channels, len(biases), 1)
        nn.init.normal_(self.weight, std=0.01)
        self.bias = nn.Parameter(torch.tensor(biases))

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast("cuda" if features.is_cuda else "cpu", enabled=False):
            return super().forward(features.float()).flatten(2)
