"""The default network: plain 3 x 3 convolutions with ReLU, which CPUs run at their peak, and faster still in 8 bits."""

from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor, nn

from sarship.networks.blocks import Conv, Output, ResidualPair
from sarship.networks.network import PRIOR_LOGIT, Network, Prediction
from sarship.settings import require


@dataclass(frozen=True)
class PlainSettings:
    widths: tuple[int, int, int, int] = (32, 64, 96, 128)  # channels at strides 4, 8, 16 and 32
    depths: tuple[int, int, int, int] = (1, 1, 2, 2)  # residual pairs there

    def __post_init__(self) -> None:
        require(min(self.widths) >= 2 and min(self.depths) >= 0, "widths must be 2 or more, and depths 0 or more")


class Head(nn.Module):
    """Class logits and distances for each cell of one grid."""

    def __init__(self, channels: int, classes: int, stride: int) -> None:
        super().__init__()
        self.unit_px = 2.0 * stride
        self.hidden = Conv(channels, channels, 1)
        self.out = Output(channels, [1.0] * 4 + [PRIOR_LOGIT] * classes)

    def forward(self, features: Tensor) -> Prediction:
        raw = self.out(self.hidden(features))
        return Prediction(raw[:, 4:], raw[:, :4] * self.unit_px)


class PlainNetwork(Network):
    """A residual backbone, a top-down path, and anchor-free heads from stride 4, for ships of 3 to 400 px."""

    Settings = PlainSettings
    strides = (4, 8, 16)
    head_kind = "aligned"

    def __init__(self, classes: int, settings: PlainSettings) -> None:
        super().__init__()
        widths = settings.widths
        self.stem = Conv(1, widths[0] // 2, stride=2)
        self.stages = nn.ModuleList(
            nn.Sequential(Conv(inputs, width, stride=2), *(ResidualPair(width) for _ in range(depth)))
            for (inputs, width), depth in zip(pairwise((widths[0] // 2, *widths)), settings.depths, strict=True)
        )
        self.laterals = nn.ModuleList(
            Conv(coarse, fine, 1, activation=nn.Identity) for fine, coarse in pairwise(widths)
        )
        self.blends = nn.ModuleList(Conv(width, width) for width in widths[:-1])
        self.heads = nn.ModuleList(
            Head(width, classes, step) for width, step in zip(widths, self.strides, strict=False)
        )

    def predict(self, image: Tensor) -> Prediction:
        features, pyramid = self.stem(image), []
        for stage in self.stages:
            features = stage(features)
            pyramid.append(features)
        levels: list[Prediction] = []
        for level in reversed(range(len(self.strides))):
            coarse = nn.functional.interpolate(self.laterals[level](features), scale_factor=2.0)
            features = self.blends[level](pyramid[level] + coarse)
            levels.insert(0, self.heads[level](features))
        return Prediction.join(levels)
