"""A detector assembled from a backbone, a neck and heads: YOLOv5, DSF-Net, and all that lies between them."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from sarship.networks.attention import Attention, attention
from sarship.networks.blocks import SPPF
from sarship.networks.darknet import Darknet, scaled_depth
from sarship.networks.dsf import DILATIONS, GROUPS, TRFSPP
from sarship.networks.heads import AnchorHead
from sarship.networks.necks import PathAggregation
from sarship.networks.network import Network, Prediction
from sarship.settings import require

GRID_STRIDES = (8, 16, 32)
ANCHORS_A_GRID = 3


@dataclass(frozen=True)
class AssembledSettings:
    """The defaults are YOLOv5s."""

    width: float = 0.5
    depth: float = 0.33
    channels: int = 3  # the grey image is repeated this often, as the papers' colour inputs do
    main_attention: Attention = "none"  # on the backbone's path after each bridge node
    lateral_attention: Attention = "none"  # between each bridge node and the neck
    groups: int = GROUPS  # of PWSA, NLSA and Shuffle Attention
    pooling: Literal["sppf", "trf-spp", "none"] = "sppf"
    dilations: tuple[int, int, int] = DILATIONS  # of TRF-SPP
    anchors: tuple[float, ...] = ()  # nine pairs of width and height, small to large; none for k-means on the labels

    def __post_init__(self) -> None:
        require(0 < self.width <= 4 and 0 < self.depth <= 4, "width and depth must be over 0 and at most 4")
        require(min(self.channels, self.groups, *self.dilations) > 0, "channels, groups and dilations must be over 0")
        require(len(self.anchors) in (0, 18) and all(side > 0 for side in self.anchors), "anchors must be 18 sizes")


class Assembled(Network):
    Settings = AssembledSettings
    head_kind = "anchors"
    strides = tuple(stride for stride in GRID_STRIDES for _ in range(ANCHORS_A_GRID))

    def __init__(self, classes: int, settings: AssembledSettings) -> None:
        super().__init__()
        self.input_channels = settings.channels
        self.pools_globally = {settings.main_attention, settings.lateral_attention} != {"none"}
        self.backbone = Darknet(
            settings.channels,
            settings.width,
            settings.depth,
            lambda channels: attention(settings.main_attention, channels, settings.groups),
        )
        channels = self.backbone.channels
        self.pooling = _pooling(settings, channels[-1])
        self.laterals = nn.ModuleList(attention(settings.lateral_attention, each, settings.groups) for each in channels)
        self.neck = PathAggregation(channels, scaled_depth(3, settings.depth))
        # Until labels are seen: squares that double from grid to grid.
        sides = settings.anchors or [
            2 * stride * 2 ** (nth / 3) for stride in GRID_STRIDES for nth in (0, 0, 1, 1, 2, 2)
        ]
        anchors = torch.tensor(sides, dtype=torch.float32).view(len(GRID_STRIDES), ANCHORS_A_GRID, 2)
        self.heads = nn.ModuleList(
            AnchorHead(each, classes, stride, own)
            for each, stride, own in zip(channels, GRID_STRIDES, anchors, strict=True)
        )

    def predict(self, image: Tensor) -> Prediction:
        *finer, coarsest = self.backbone(image.expand(-1, self.input_channels, -1, -1))
        grids = [lateral(grid) for lateral, grid in zip(self.laterals, (*finer, self.pooling(coarsest)), strict=True)]
        return Prediction.join([head(grid) for head, grid in zip(self.heads, self.neck(grids), strict=True)])


def _pooling(settings: AssembledSettings, channels: int) -> nn.Module:
    if settings.pooling == "trf-spp":
        return TRFSPP(channels, settings.dilations)
    return SPPF(channels) if settings.pooling == "sppf" else nn.Identity()
