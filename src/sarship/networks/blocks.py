"""Blocks that the networks share. All take and give (B, C, H, W)."""

from torch import Tensor, nn


class Conv(nn.Sequential):
    """Convolution, batch norm and activation. The size is kept, but for the stride."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, activation: type[nn.Module] = nn.ReLU
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
            nn.BatchNorm2d(outputs, momentum=0.03),
            activation(),
        )


class ResidualPair(nn.Module):
    """Two 3 x 3 convolutions added to their input, then ReLU."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.pair = nn.Sequential(Conv(channels, channels), Conv(channels, channels, activation=nn.Identity))

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.pair(features)).relu()
